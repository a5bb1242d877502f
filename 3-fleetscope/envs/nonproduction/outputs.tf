output "teams" {
  description = "Team to its group, namespace, cluster_queue and local_queue."
  value       = module.gke.teams
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.gke.contracts
}

output "examples" {
  description = "A sentence for each example value that terraform.tfvars still has."
  value       = module.gke.examples
}
