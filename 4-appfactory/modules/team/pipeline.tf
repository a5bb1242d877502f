locals {
  team_folder        = "${var.options.application}/${var.name}"
  approve_production = length(var.platform.production_approvers) > 0
  repository         = one([for connection in module.connection : { id = connection.repository_ids[var.repository_key], stage_at_top = false }])
}

module "connection" {
  source = "../connection"
  count  = var.repository_config == null ? 0 : 1

  project         = { id = module.admin_project.id, number = module.admin_project.number }
  region          = var.platform.region
  config          = var.repository_config
  repository_keys = [var.repository_key]
}

module "pipeline" {
  source = "../pipeline"

  stage              = "5-appinfra"
  project_id         = module.admin_project.id
  region             = var.platform.region
  environments       = local.environments
  repository         = local.repository
  watched            = ["${local.team_folder}/**", "modules/**", "cloudbuild/**"]
  approve_production = local.approve_production
  delete_data        = local.delete_data
  roots = [
    for env in local.environments : {
      env       = env
      folder    = "${local.team_folder}/envs/${env}"
      reads     = [local.contract_urls[env]["4-appfactory"]]
      publishes = [local.contract_urls[env]["5-appinfra"]]
    }
  ]
}

resource "google_service_account" "image_builder" {
  for_each = toset(local.environments)

  project      = module.admin_project.id
  account_id   = "images-${each.key}"
  display_name = "Builds the image of ${var.name} from the branch ${each.key}."
}

module "admin_project_grants" {
  source = "../grants"

  project_id = module.admin_project.id
  holders = merge(
    { for env, account in google_service_account.image_builder : "images ${env}" => { member = account.member, roles = ["roles/logging.logWriter"] } },
    { for member in distinct(var.platform.production_approvers) : member => { member = member, roles = ["roles/cloudbuild.builds.approver", "roles/logging.viewer"] } },
  )
}

resource "google_cloudbuild_trigger" "image" {
  for_each = { for env, account in google_service_account.image_builder : env => account if var.repository_config != null }

  project         = module.admin_project.id
  location        = var.platform.region
  name            = "images-${each.key}"
  service_account = "projects/${module.admin_project.id}/serviceAccounts/${each.value.email}"
  filename        = "6-appsource/images/cloudbuild.yaml"
  # The team's own folder names the image and its tag.
  included_files = ["6-appsource/**", "5-appinfra/${local.team_folder}/**"]

  repository_event_config {
    repository = local.repository.id
    push {
      branch = "^${each.key}$"
    }
  }

  approval_config {
    approval_required = local.approve_production && each.key == "production"
  }

  substitutions = { _CONTRACT = local.contract_urls[each.key]["5-appinfra"] }

  depends_on = [module.admin_project_grants]
}
