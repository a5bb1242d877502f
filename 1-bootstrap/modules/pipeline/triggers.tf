locals {
  stage_path = try(var.repository.stage_at_top, false) ? "" : "${var.stage}/"

  # The build file comes from the pushed branch, so only the identity limits what a branch can do.
  triggers = merge(
    {
      plan = {
        action   = "plan"
        branches = var.environments
        account  = google_service_account.planner.email
        roots    = local.roots
      }
    },
    {
      for env in var.environments : "apply-${env}" => {
        action   = "apply"
        branches = [env]
        account  = google_service_account.applier[env].email
        roots    = [for root in local.roots : root if root.branch == env]
      }
    },
  )
}

resource "google_cloudbuild_trigger" "this" {
  for_each = { for name, trigger in local.triggers : name => trigger if var.repository != null }

  project         = var.project_id
  location        = var.region
  name            = "${local.name}-${each.key}"
  service_account = "projects/${var.project_id}/serviceAccounts/${each.value.account}"
  filename        = "${local.stage_path}cloudbuild/${each.value.action}.yaml"
  included_files  = [for pattern in var.watched : "${local.stage_path}${pattern}"]

  repository_event_config {
    repository = var.repository.id
    push {
      branch       = "^(${join("|", each.value.branches)})$"
      invert_regex = each.value.action == "plan"
    }
  }

  approval_config {
    approval_required = var.approve_production && each.key == "apply-production"
  }

  substitutions = {
    _STAGE_FOLDER = coalesce(trimsuffix(local.stage_path, "/"), ".")
    _ROOTS        = join(" ", [for root in each.value.roots : join(",", concat([root.branch, root.folder, root.state_bucket], root.reads))])
  }

  depends_on = [module.build_logs]
}
