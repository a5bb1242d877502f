# A push to an environment's branch builds the image again, under this tag and under its commit.
image_tag = "v1"
