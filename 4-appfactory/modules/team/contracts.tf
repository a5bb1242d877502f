locals {
  contract_buckets = { for env in local.environments : env => "${module.admin_project.id}-contracts-${env}" }

  contract_urls = {
    for env, bucket in local.contract_buckets : env => {
      for stage in ["4-appfactory", "5-appinfra"] : stage => "gs://${bucket}/${stage}/contract.json"
    }
  }
}

module "contracts" {
  source   = "../bucket"
  for_each = local.contract_buckets

  project_id = module.admin_project.id
  name       = each.value
  region     = var.platform.region
  # An apply writes every contract anew.
  deletable = true
  grants = merge(
    {
      for label, member in {
        factory      = var.platform.appfactory.appliers[each.key].member
        factory-plan = local.factory_planner
        team         = module.pipeline.appliers[each.key].member
        team-plan    = module.pipeline.planner.member
        images       = google_service_account.image_builder[each.key].member
      } : label => { member = member, role = "roles/storage.objectViewer" }
    },
    {
      factory-publish = { member = var.platform.appfactory.appliers[each.key].member, role = "roles/storage.objectUser", prefix = "4-appfactory/" }
      team-publish    = { member = module.pipeline.appliers[each.key].member, role = "roles/storage.objectUser", prefix = "5-appinfra/" }
    },
  )
}
