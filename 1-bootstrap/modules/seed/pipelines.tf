locals {
  shared_branch   = reverse(local.environments)[0]
  shared_appliers = { bootstrap = module.bootstrap.appliers[local.shared_branch], appfactory = module.appfactory.appliers[local.shared_branch] }
  shared_planners = { bootstrap = module.bootstrap.planner, appfactory = module.appfactory.planner }

  repositories = {
    for stage, key in var.settings.stage_repository :
    stage => one([for connection in module.connection : { id = connection.repository_ids[key], stage_at_top = key != "blueprint" }])
  }
  approve_production = length(local.platform.production_approvers) > 0
}

module "connection" {
  source = "../connection"
  count  = var.settings.repository_config == null ? 0 : 1

  project         = { id = module.seed_project.id, number = module.seed_project.number }
  region          = local.platform.region
  config          = var.settings.repository_config
  repository_keys = values(var.settings.stage_repository)
}

module "bootstrap" {
  source = "../pipeline"

  stage              = "1-bootstrap"
  project_id         = module.seed_project.id
  region             = local.platform.region
  environments       = local.environments
  repository         = local.repositories["1-bootstrap"]
  approve_production = local.approve_production
  delete_data        = local.platform.delete_data
  roots = [
    for env in concat(["shared"], local.environments) : {
      env       = env
      folder    = "envs/${env}"
      reads     = env == "shared" ? [] : [local.contract_urls.shared["1-bootstrap"]]
      publishes = [local.contract_urls[env]["1-bootstrap"]]
    }
  ]
}

module "fleetscope" {
  source = "../pipeline"

  stage              = "3-fleetscope"
  project_id         = module.seed_project.id
  region             = local.platform.region
  environments       = local.environments
  repository         = local.repositories["3-fleetscope"]
  approve_production = local.approve_production
  delete_data        = local.platform.delete_data
  roots = [
    for env in local.environments : {
      env       = env
      folder    = "envs/${env}"
      reads     = [local.contract_urls[env]["1-bootstrap"]]
      publishes = [local.contract_urls[env]["3-fleetscope"]]
    }
  ]
}

module "appfactory" {
  source = "../pipeline"

  stage              = "4-appfactory"
  project_id         = module.seed_project.id
  region             = local.platform.region
  environments       = local.environments
  repository         = local.repositories["4-appfactory"]
  approve_production = local.approve_production
  delete_data        = local.platform.delete_data
  roots = [
    for env in concat(["shared"], local.environments) : {
      env    = env
      folder = "envs/${env}"
      reads = env == "shared" ? [local.contract_urls.shared["1-bootstrap"]] : [
        local.contract_urls[env]["3-fleetscope"], local.contract_urls.shared["4-appfactory"]
      ]
      # An environment's contracts go to the teams' own buckets, which stage 4 names.
      publishes = env == "shared" ? [local.contract_urls.shared["4-appfactory"]] : []
    }
  ]
}

module "approvers" {
  source = "../grants"

  project_id = module.seed_project.id
  holders = {
    for member in distinct(local.platform.production_approvers) :
    member => { member = member, roles = ["roles/cloudbuild.builds.approver", "roles/logging.viewer"] }
  }
}
