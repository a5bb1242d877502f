locals {
  upstream = regex("^(?P<host>[^/]+)/(?P<path>.+)$", var.image)
  address  = "${var.region}-docker.pkg.dev/${var.project_id}/${google_artifact_registry_repository.this.repository_id}/"
}

resource "google_artifact_registry_repository" "this" {
  # checkov:skip=CKV_GCP_84:It holds only copies of a public image.
  project       = var.project_id
  location      = var.region
  repository_id = "kueue-mirror"
  format        = "DOCKER"
  mode          = "REMOTE_REPOSITORY"

  remote_repository_config {
    common_repository {
      uri = "https://${local.upstream.host}"
    }
  }
}

resource "google_artifact_registry_repository_iam_member" "nodes" {
  project    = var.project_id
  location   = var.region
  repository = google_artifact_registry_repository.this.repository_id
  role       = "roles/artifactregistry.reader"
  member     = "serviceAccount:${var.node_service_account}"
}
