terraform {
  required_version = ">= 1.10"

  # batchyard and the pipeline name the bucket in backend_override.tf.json.
  backend "gcs" {}

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
  }
}

provider "google" {}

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
