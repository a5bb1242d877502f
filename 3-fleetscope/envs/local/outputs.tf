output "teams" {
  description = "Team to its group, namespace, cluster_queue and local_queue."
  value       = module.tenancy.teams
}

output "kueue_resources" {
  description = "The content of manifests/kueue-resources.yaml."
  value       = module.tenancy.kueue_resources
}

output "accelerators" {
  description = "The whole catalogue: name to its entry, whether a quota names it, and the objects that it needs."
  value       = module.tenancy.accelerators
}

output "transformations" {
  description = "What the quotas need in Kueue's resources.transformations."
  value       = module.tenancy.transformations
}
