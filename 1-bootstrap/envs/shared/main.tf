module "settings" {
  source = "../../modules/settings"

  platform                       = var.platform
  environments                   = var.environments
  cloudbuildv2_repository_config = var.cloudbuildv2_repository_config
  as_written                     = { platform = var.platform, environments = var.environments }
  offline                        = var.offline
}

module "seed" {
  source = "../../modules/seed"

  settings = module.settings.checked
}
