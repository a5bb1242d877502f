locals {
  promotion_order = ["development", "nonproduction", "production"]

  project_pattern = "^[a-z][a-z0-9-]{4,28}[a-z0-9]$"
  project_rule    = "A project id is 6 to 30 lowercase letters, digits and inner hyphens, starting with a letter."

  # From as_written, because a variable's validation may not go through a local back to itself.
  creates_projects = try(var.as_written.platform.existing_seed_project_id, null) == null || anytrue([
    for environment in var.as_written.environments : try(environment.existing_project_id, null) == null
  ])

  # The keys that Google's blueprint gives the stages' repositories.
  repository_keys  = { "1-bootstrap" = "multitenant", "3-fleetscope" = "fleetscope", "4-appfactory" = "applicationfactory" }
  repositories     = try(keys(module.repositories.typed.repositories), [])
  stage_repository = { for stage, key in local.repository_keys : stage => contains(local.repositories, key) ? key : "blueprint" }

  repository_problems = var.cloudbuildv2_repository_config == null ? [] : concat(
    [
      for key in setsubtract(local.repositories, concat(["blueprint"], values(local.repository_keys))) :
      "cloudbuildv2_repository_config.repositories has the key ${jsonencode(key)}. Use blueprint, or one of: ${join(", ", values(local.repository_keys))}."
    ],
    [
      for stage, key in local.stage_repository :
      "cloudbuildv2_repository_config.repositories has no repository for ${stage}. Add blueprint, or ${local.repository_keys[stage]}."
      if !contains(local.repositories, key)
    ],
  )
}

module "repositories" {
  source = "../repository-config"

  cloudbuildv2_repository_config = var.cloudbuildv2_repository_config
}

module "checks" {
  source = "../checks"

  settings = {
    platform                       = var.platform
    environments                   = var.environments
    cloudbuildv2_repository_config = module.repositories.typed
  }
  as_written     = merge(var.as_written, { cloudbuildv2_repository_config = var.cloudbuildv2_repository_config })
  allow_examples = var.offline
}
