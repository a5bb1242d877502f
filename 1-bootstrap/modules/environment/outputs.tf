output "cluster" {
  description = "The cluster's project, its name and location in the fleet, its gateway endpoint and its nodes' account."
  value       = local.cluster
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.publish.contracts
}
