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

# With a person's credentials, the Budget API needs a project to bill its calls to.
provider "google" {
  alias                 = "budgets"
  billing_project       = var.contract.seed_project_id
  user_project_override = true
}

module "settings" {
  source = "../../modules/settings"

  applications                   = var.applications
  cloudbuildv2_repository_config = var.cloudbuildv2_repository_config
  as_written                     = { applications = var.applications }
  offline                        = var.offline
}

module "factory" {
  source    = "../../modules/factory"
  providers = { google = google, google.budgets = google.budgets }

  settings = module.settings.checked
  contract = var.contract
}
