output "projects" {
  description = "Team to the id of its admin project, and of its project in each environment."
  value       = module.factory.projects
}

output "roots" {
  description = "The roots of stage 5: folder, branch, state bucket and contracts."
  value       = module.factory.roots
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.factory.contracts
}

output "examples" {
  description = "A sentence for each example value that terraform.tfvars still has."
  value       = module.settings.examples
}
