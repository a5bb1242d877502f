locals {
  wheels = fileset("${path.module}/files", "batchyard-*.whl")
}

# Not the bucket module, so that gcluster can copy this folder alone.
resource "google_storage_bucket" "files" {
  # checkov:skip=CKV_GCP_62:It holds only a script and a wheel from this repository.
  project                     = var.project_id
  name                        = "${var.project_id}-${var.name}-files"
  location                    = upper(var.region)
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true

  versioning {
    enabled = true
  }

  lifecycle {
    precondition {
      condition     = length(local.wheels) == 1
      error_message = "5-appinfra/modules/workbench/files has ${length(local.wheels)} wheels of batchyard, and needs one. `batchyard export` writes it."
    }
  }
}

resource "google_storage_bucket_object" "file" {
  for_each = setunion(local.wheels, ["start.sh"])

  bucket         = google_storage_bucket.files.name
  name           = each.key
  source         = "${path.module}/files/${each.key}"
  source_md5hash = filemd5("${path.module}/files/${each.key}")
}

resource "google_storage_bucket_iam_member" "reader" {
  for_each = { for label, email in { instance = var.service_account, planner = var.planner } : label => email if email != null }

  bucket = google_storage_bucket.files.name
  role   = "roles/storage.objectViewer"
  member = "serviceAccount:${each.value}"
}
