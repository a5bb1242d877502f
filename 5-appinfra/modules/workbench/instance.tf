resource "google_workbench_instance" "this" {
  # checkov:skip=CKV2_GCP_27:Google's own keys encrypt it. A key of the user's needs a KMS design that a blueprint cannot choose.
  project         = var.project_id
  name            = var.name
  location        = coalesce(var.zone, "${var.region}-b")
  deletion_policy = var.delete_data ? "DELETE" : "PREVENT"

  gce_setup {
    machine_type      = var.machine_type
    disable_public_ip = true

    service_accounts {
      email = var.service_account
    }

    network_interfaces {
      network = google_compute_network.this.id
      subnet  = google_compute_subnetwork.this.id
    }

    shielded_instance_config {
      enable_secure_boot          = true
      enable_vtpm                 = true
      enable_integrity_monitoring = true
    }

    # start.sh reads the batchyard-* keys, so that no value is ever pasted into a script.
    metadata = {
      idle-timeout-seconds         = "10800"
      post-startup-script          = "gs://${google_storage_bucket.files.name}/${google_storage_bucket_object.file["start.sh"].name}"
      post-startup-script-behavior = "download_and_run_every_start"
      batchyard-wheel              = "gs://${google_storage_bucket.files.name}/${join("", local.wheels)}"
      batchyard-team               = var.team
      batchyard-cluster            = var.cluster.name
      batchyard-cluster-project    = var.cluster.project_id
      batchyard-cluster-location   = var.cluster.location
    }
  }

  depends_on = [google_compute_router_nat.this, google_project_iam_member.logs, google_storage_bucket_iam_member.reader]
}

resource "google_project_iam_member" "logs" {
  project = var.project_id
  role    = "roles/logging.logWriter"
  member  = "serviceAccount:${var.service_account}"
}

# JupyterLab opens for those who may act as the instance's account.
resource "google_service_account_iam_member" "user" {
  for_each = var.users

  service_account_id = "projects/${var.project_id}/serviceAccounts/${var.service_account}"
  role               = "roles/iam.serviceAccountUser"
  member             = each.value
}

resource "google_workbench_instance_iam_member" "user" {
  for_each = var.users

  project  = var.project_id
  location = google_workbench_instance.this.location
  name     = google_workbench_instance.this.name
  role     = "roles/notebooks.admin"
  member   = each.value
}

# The console lists the project's instances before it shows one.
resource "google_project_iam_member" "user" {
  for_each = var.users

  project = var.project_id
  role    = "roles/notebooks.viewer"
  member  = each.value
}
