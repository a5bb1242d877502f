# Pods have no internet, so their Python packages come through this cache of the public index.
resource "google_artifact_registry_repository" "packages" {
  # checkov:skip=CKV_GCP_84:It holds only copies of public packages.
  project       = var.contract.project_id
  location      = var.contract.region
  repository_id = "python-packages"
  format        = "PYTHON"
  mode          = "REMOTE_REPOSITORY"

  remote_repository_config {
    python_repository {
      public_repository = "PYPI"
    }
  }
}

resource "google_artifact_registry_repository_iam_member" "packages" {
  project    = var.contract.project_id
  location   = var.contract.region
  repository = google_artifact_registry_repository.packages.repository_id
  role       = "roles/artifactregistry.reader"
  member     = local.jobs
}
