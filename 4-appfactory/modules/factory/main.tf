locals {
  teams = var.settings.teams

  project_ids = {
    for team, it in local.teams : team => merge(
      { admin = coalesce(it.admin_project_id, "${var.contract.prefix}-${team}-adm") },
      { for env, given in var.contract.environments : env => lookup(it.infra_project_ids, env, "${var.contract.prefix}-${team}-${given.short_name}") },
    )
  }

  repositories    = try([for config in [var.settings.repository_config, var.contract.repository_config] : config if config != null][0], null)
  repository_keys = { for team in keys(local.teams) : team => can(var.settings.repository_config.repositories[team]) ? team : "blueprint" }
}

resource "google_folder" "application" {
  for_each = {
    for team, it in local.teams : it.application => coalesce(it.delete_data, var.contract.delete_data)...
    if length(local.problems) == 0 && (it.create_admin_project || it.create_infra_project)
  }

  parent              = "folders/${var.contract.teams_folder_number}"
  display_name        = each.key
  deletion_protection = !alltrue(each.value)
}

module "team" {
  source = "../team"
  # With a bad name, the provider's own complaints would bury the message.
  for_each = { for team, it in local.teams : team => it if length(local.problems) == 0 }

  name              = each.key
  options           = each.value
  project_ids       = local.project_ids[each.key]
  folder            = try(google_folder.application[each.value.application].name, null)
  platform          = var.contract
  repository_config = local.repositories
  repository_key    = local.repository_keys[each.key]
}

# A plan reads GitHub's installation id. Stage 1 has given that right on its own.
resource "google_secret_manager_secret_iam_member" "installation_reader" {
  for_each = setsubtract(
    try([local.repositories.secret_ids.github_app_id_secret_id], []),
    try([var.contract.repository_config.secret_ids.github_app_id_secret_id], []),
  )

  project   = split("/", each.key)[1]
  secret_id = split("/", each.key)[3]
  role      = "roles/secretmanager.secretAccessor"
  member    = var.contract.appfactory.planner.member
}

module "publish" {
  source = "../publish"

  contracts = {
    (var.contract.appfactory.publish_to) = {
      region          = var.contract.region
      promotion_order = var.contract.promotion_order
      teams           = { for team, made in module.team : team => made.facts }
    }
  }

  depends_on = [module.team]
}
