# The two shared roots let Cloud Build read the git secrets, so their identities manage who may.
locals {
  secret_project_id = try(var.settings.repository_config.secret_project_id, null)

  secret_grants = merge(flatten([
    for key, id in try(var.settings.repository_config.secret_ids, {}) : [
      for pipeline in keys(local.shared_appliers) : {
        for role, holder in merge(
          { admin = local.shared_appliers[pipeline], viewer = local.shared_planners[pipeline] },
          # GitHub's installation id is no credential, and a plan reads it.
          key == "github_app_id_secret_id" ? { secretAccessor = local.shared_planners[pipeline] } : {},
        ) : "${pipeline} ${key} ${role}" => { id = id, role = "roles/secretmanager.${role}", member = holder.member }
      }
    ]
  ])...)
}

resource "google_secret_manager_secret_iam_member" "pipeline" {
  for_each = local.secret_grants

  project   = split("/", each.value.id)[1]
  secret_id = split("/", each.value.id)[3]
  role      = each.value.role
  member    = each.value.member
}

# With secret_project_id, stage 4 may name other secrets of that project than stage 1 does.
module "secret_project_grants" {
  source = "../grants"
  count  = local.secret_project_id == null ? 0 : 1

  project_id = local.secret_project_id
  holders = {
    bootstrap       = { member = local.shared_appliers.bootstrap.member, roles = ["roles/resourcemanager.projectIamAdmin"] }
    bootstrap-plan  = { member = local.shared_planners.bootstrap.member, roles = ["roles/browser"] }
    appfactory      = { member = local.shared_appliers.appfactory.member, roles = ["roles/secretmanager.admin"] }
    appfactory-plan = { member = local.shared_planners.appfactory.member, roles = ["roles/secretmanager.viewer"] }
  }
}
