locals {
  cluster = var.contract.cluster
  jobs    = "principal://iam.googleapis.com/projects/${local.cluster.project_number}/locations/global/workloadIdentityPools/${local.cluster.project_id}.svc.id.goog/subject/ns/${var.contract.namespace}/sa/${var.contract.job_service_account}"
}

module "bucket" {
  source   = "../bucket"
  for_each = var.buckets

  project_id = var.contract.project_id
  name       = "${var.contract.project_id}-${each.value}"
  region     = var.contract.region
  deletable  = var.contract.delete_data
  grants = {
    jobs     = { member = local.jobs, role = each.key == "data" ? "roles/storage.objectViewer" : "roles/storage.objectUser" }
    group    = { member = "group:${var.contract.group}", role = "roles/storage.objectUser" }
    notebook = { member = "serviceAccount:${var.contract.notebook_account}", role = "roles/storage.objectUser" }
  }
}

# Jobs take these as environment variables, so one manifest serves every team and cluster.
resource "kubernetes_config_map_v1" "job_defaults" {
  metadata {
    name      = var.contract.config_map
    namespace = var.contract.namespace
  }
  data = merge(
    {
      BATCHYARD_DATA    = module.bucket["data"].url
      BATCHYARD_RESULTS = module.bucket["results"].url
      BATCHYARD_IMAGE   = local.image_url
      BATCHYARD_LOGS    = "projects/${var.contract.project_id}"

      BATCHYARD_MOUNT_DRIVER  = "gcsfuse.csi.storage.gke.io"
      BATCHYARD_PACKAGE_INDEX = "https://${var.contract.region}-python.pkg.dev/${var.contract.project_id}/${google_artifact_registry_repository.packages.repository_id}/simple/"
      # The default, spelt out: it tells a job that there is a server to ask for credentials.
      GCE_METADATA_HOST = "metadata.google.internal"
    },
    var.data_is_prices ? { BATCHYARD_PRICES = module.bucket["data"].url } : {},
  )
}
