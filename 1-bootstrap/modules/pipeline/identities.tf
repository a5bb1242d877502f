locals {
  name = split("-", var.stage)[1]
}

resource "google_service_account" "planner" {
  project      = var.project_id
  account_id   = "${local.name}-plan"
  display_name = "Plans ${var.stage} for any branch. Read-only."
}

resource "google_service_account" "applier" {
  for_each = toset(var.environments)

  project      = var.project_id
  account_id   = "${local.name}-${each.key}"
  display_name = "Applies ${var.stage} from the branch ${each.key}."
}

# Cloud Build runs no build whose identity cannot write its log.
module "build_logs" {
  source = "../grants"

  project_id = var.project_id
  holders = {
    for label, account in merge(google_service_account.applier, { plan = google_service_account.planner }) :
    label => { member = account.member, roles = ["roles/logging.logWriter"] }
  }
}
