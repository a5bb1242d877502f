# A push to an environment's branch builds the image again, under this tag and under its commit.
image_tag = "v1"

# The environments that get a Workbench instance.
notebook_environments = ["development", "nonproduction", "production"]
notebook_machine_type = "e2-standard-4"
