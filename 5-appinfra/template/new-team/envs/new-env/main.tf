module "team" {
  source = "../../../../modules/team"

  team     = "new-team"
  env      = local.env
  contract = var.contract
  # Put a Dockerfile in a new folder of 6-appsource/images, and name that folder here.
  image = { repository = "images", name = "batch", tag = var.image_tag, built_from = "montecarlo" }
}
