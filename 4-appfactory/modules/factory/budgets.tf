# A budget sends mail to the billing account's administrators and users. It stops nothing.
resource "google_billing_budget" "team" {
  for_each = { for team, made in module.team : team => made.project_numbers if local.teams[team].monthly_budget != null }
  provider = google.budgets

  billing_account = var.contract.billing_account
  display_name    = each.key

  budget_filter {
    projects = [for number in each.value : "projects/${number}"]
  }

  amount {
    specified_amount {
      units = local.teams[each.key].monthly_budget
    }
  }

  dynamic "threshold_rules" {
    for_each = [0.5, 0.9, 1]
    content {
      threshold_percent = threshold_rules.value
    }
  }
}
