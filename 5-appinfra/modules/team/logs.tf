# Stage 4's sink brings the namespace's logs to this project, where they outlive their pods.
resource "google_project_iam_member" "logs" {
  for_each = {
    sink     = { member = "serviceAccount:service-${local.cluster.project_number}@gcp-sa-logging.iam.gserviceaccount.com", role = "roles/logging.logWriter" }
    group    = { member = "group:${var.contract.group}", role = "roles/logging.viewer" }
    notebook = { member = "serviceAccount:${var.contract.notebook_account}", role = "roles/logging.viewer" }
  }

  project = var.contract.project_id
  role    = each.value.role
  member  = each.value.member
}
