output "teams" {
  description = "Team to its group, namespace, cluster_queue and local_queue."
  value       = module.tenancy.teams
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.publish.contracts
}

output "examples" {
  description = "A sentence for each example value that is still there."
  value       = module.checks.examples
}
