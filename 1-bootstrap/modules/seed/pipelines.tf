locals {
  shared_branch   = reverse(local.environments)[0]
  shared_appliers = { bootstrap = module.pipeline["1-bootstrap"].appliers[local.shared_branch], appfactory = module.pipeline["4-appfactory"].appliers[local.shared_branch] }
  shared_planners = { bootstrap = module.pipeline["1-bootstrap"].planner, appfactory = module.pipeline["4-appfactory"].planner }

  shared_urls = local.contract_urls.shared
  roots = {
    "1-bootstrap" = concat(
      [{ env = "shared", reads = [], publishes = [local.shared_urls["1-bootstrap"]] }],
      [for env in local.environments : { env = env, reads = [local.shared_urls["1-bootstrap"]], publishes = [local.contract_urls[env]["1-bootstrap"]] }],
    )
    "3-fleetscope" = [
      for env in local.environments :
      { env = env, reads = [local.contract_urls[env]["1-bootstrap"]], publishes = [local.contract_urls[env]["3-fleetscope"]] }
    ]
    "4-appfactory" = concat(
      [{ env = "shared", reads = [local.shared_urls["1-bootstrap"]], publishes = [local.shared_urls["4-appfactory"]] }],
      # An environment's contracts go to the teams' own buckets, which stage 4 names.
      [for env in local.environments : { env = env, reads = [local.contract_urls[env]["3-fleetscope"], local.shared_urls["4-appfactory"]], publishes = [] }],
    )
  }
}

module "connection" {
  source = "../connection"
  count  = var.settings.repository_config == null ? 0 : 1

  project         = { id = module.seed_project.id, number = module.seed_project.number }
  region          = local.platform.region
  config          = var.settings.repository_config
  repository_keys = values(var.settings.stage_repository)
}

module "pipeline" {
  source   = "../pipeline"
  for_each = var.settings.stage_repository

  stage              = each.key
  project_id         = module.seed_project.id
  region             = local.platform.region
  environments       = local.environments
  repository         = one([for connection in module.connection : { id = connection.repository_ids[each.value], stage_at_top = each.value != "blueprint" }])
  approve_production = length(local.platform.production_approvers) > 0
  delete_data        = local.platform.delete_data
  roots              = [for root in local.roots[each.key] : merge(root, { folder = "envs/${root.env}" })]
}

module "approvers" {
  source = "../grants"

  project_id = module.seed_project.id
  holders = {
    for member in distinct(local.platform.production_approvers) :
    member => { member = member, roles = ["roles/cloudbuild.builds.approver", "roles/logging.viewer"] }
  }
}
