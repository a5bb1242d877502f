# So that a team can read the logs of its pods that are gone, and no other team's.
resource "google_logging_project_sink" "team" {
  for_each = local.teams

  project                = var.contract.cluster.project_id
  name                   = "batchyard-${each.value.namespace}"
  destination            = "logging.googleapis.com/projects/${each.value.project_id}"
  filter                 = "resource.type=\"k8s_container\" AND resource.labels.namespace_name=\"${each.value.namespace}\""
  unique_writer_identity = true
}
