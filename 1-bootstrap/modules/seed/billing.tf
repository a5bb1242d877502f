locals {
  billing_grants = {
    # No narrower role can give the roles below.
    bootstrap         = { role = "roles/billing.admin", member = local.shared_appliers.bootstrap.member }
    bootstrap-plan    = { role = "roles/billing.viewer", member = local.shared_planners.bootstrap.member }
    appfactory        = { role = "roles/billing.user", member = local.shared_appliers.appfactory.member }
    appfactory-budget = { role = "roles/billing.costsManager", member = local.shared_appliers.appfactory.member }
    appfactory-plan   = { role = "roles/billing.viewer", member = local.shared_planners.appfactory.member }
  }
}

resource "google_billing_account_iam_member" "pipeline" {
  for_each = {
    for label, grant in local.billing_grants : label => grant
    if local.platform.billing_account != null && local.platform.grant_on_billing_account
  }

  billing_account_id = local.platform.billing_account
  role               = each.value.role
  member             = each.value.member
}

# The Budget API bills its calls to a project, for which stage 4 names this one.
module "budget_quota" {
  source = "../grants"

  project_id = module.seed_project.id
  holders = {
    appfactory      = { member = local.shared_appliers.appfactory.member, roles = ["roles/serviceusage.serviceUsageConsumer"] }
    appfactory-plan = { member = local.shared_planners.appfactory.member, roles = ["roles/serviceusage.serviceUsageConsumer"] }
  }
}
