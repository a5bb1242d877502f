output "membership" {
  description = "The cluster's name and location in the fleet, which GKE takes from the cluster's own."
  value       = { name = google_container_cluster.this.name, location = google_container_cluster.this.location }
}

output "node_service_account" {
  description = "The e-mail address of the account that pulls images."
  value       = google_service_account.nodes.email
}
