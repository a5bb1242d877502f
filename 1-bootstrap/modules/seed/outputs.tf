output "roots" {
  description = "The roots of stages 1, 3 and 4, in the order of applying."
  value       = flatten(values(module.pipeline)[*].roots)
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.publish.contracts
}

output "seed_project_id" {
  description = "The project of the state, the contracts and the platform's pipelines."
  value       = module.seed_project.id
}

output "needs" {
  description = "What must exist before the first apply."
  value = {
    folder_id                = local.platform.folder_id
    billing_account          = local.platform.billing_account
    grant_on_billing_account = local.platform.grant_on_billing_account
    secret_ids               = values(try(var.settings.repository_config.secret_ids, {}))
    project_ids = compact(concat(
      [local.platform.existing_seed_project_id, local.secret_project_id],
      values(var.settings.environments)[*].existing_project_id,
    ))
  }
}
