output "image" {
  description = "The image's address in the mirror. What uses it waits until the nodes may pull it."
  value       = "${var.region}-docker.pkg.dev/${var.project_id}/${google_artifact_registry_repository.this.repository_id}/${local.upstream.path}"
  depends_on  = [google_artifact_registry_repository_iam_member.nodes]
}
