output "seed_project_id" {
  description = "The project of the state, the contracts and the platform's pipelines."
  value       = module.seed.seed_project_id
}

output "roots" {
  description = "The roots of stages 1, 3 and 4: folder, branch, state bucket and contracts."
  value       = module.seed.roots
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.seed.contracts
}

output "examples" {
  description = "A sentence for each example value that terraform.tfvars still has."
  value       = module.settings.examples
}

output "needs" {
  description = "What must exist before the first apply, for `batchyard doctor`."
  value       = module.seed.needs
}
