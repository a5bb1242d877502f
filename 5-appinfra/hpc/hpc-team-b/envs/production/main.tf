module "team" {
  source = "../../../../modules/team"

  team           = "hpc-team-b"
  env            = local.env
  contract       = var.contract
  image          = { repository = "research-images", name = "mc_run", tag = var.image_tag, built_from = "montecarlo" }
  buckets        = { data = "stocks-historical-data" }
  data_is_prices = true
}

module "losses" {
  source = "../../../../modules/losses-table"

  project_id          = var.contract.project_id
  region              = var.contract.region
  delete_data         = var.contract.delete_data
  results_bucket_name = module.team.results_bucket_name
  analysts            = module.team.members
}

module "workbench" {
  source = "../../../../modules/workbench"
  count  = contains(var.notebook_environments, local.env) ? 1 : 0

  project_id      = var.contract.project_id
  region          = var.contract.region
  team            = var.contract.team
  cluster         = var.contract.cluster
  service_account = var.contract.notebook_account
  planner         = var.contract.planner
  delete_data     = var.contract.delete_data
  machine_type    = var.notebook_machine_type
  users           = { group = module.team.members.group }
}
