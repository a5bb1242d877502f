output "image" {
  description = "The image's address in the mirror. What uses it waits until the nodes may pull it."
  value       = "${local.address}${local.upstream.path}"
  depends_on  = [google_artifact_registry_repository_iam_member.nodes]
}

output "addresses" {
  description = "The mirrored registry's address, and the mirror's. Other images of that registry can come from it too."
  value       = { upstream = "${local.upstream.host}/", mirror = local.address }
  depends_on  = [google_artifact_registry_repository_iam_member.nodes]
}
