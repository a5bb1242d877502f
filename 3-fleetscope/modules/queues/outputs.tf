output "teams" {
  description = "Team to its namespace, cluster_queue, local_queue and labels."
  value       = local.teams
}

output "resource_flavors" {
  description = "Flavor name to its ResourceFlavor."
  value       = local.resource_flavors
}

output "cluster_queues" {
  description = "Team to its ClusterQueue."
  value       = local.cluster_queues
}

output "local_queues" {
  description = "Team to its LocalQueue."
  value       = local.local_queues
}
