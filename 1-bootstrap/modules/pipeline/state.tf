locals {
  # A root that serves all environments is applied from the last of them.
  branches = { for root in var.roots : root.env => root.env == "shared" ? reverse(var.environments)[0] : root.env }

  roots = [
    for root in var.roots : merge(root, {
      stage        = var.stage
      branch       = local.branches[root.env]
      state_bucket = module.state[root.env].name
    })
  ]
}

# A bucket for each root, because the right to list objects cannot be limited to a prefix.
module "state" {
  source   = "../bucket"
  for_each = local.branches

  project_id = var.project_id
  name       = "${var.project_id}-${local.name}-${each.key}-state"
  region     = var.region
  deletable  = var.delete_data
  grants = {
    applier = { member = google_service_account.applier[each.value].member, role = "roles/storage.objectUser" }
    planner = { member = google_service_account.planner.member, role = "roles/storage.objectViewer" }
  }
}
