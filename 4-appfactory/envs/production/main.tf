module "settings" {
  source = "../../modules/settings"

  applications                   = var.applications
  cloudbuildv2_repository_config = var.cloudbuildv2_repository_config
  as_written                     = { applications = var.applications }
  offline                        = var.offline
}

module "onboarding" {
  source = "../../modules/onboarding"

  env      = local.env
  settings = module.settings.checked
  contract = var.contract
}
