resource "google_bigquery_dataset" "risk" {
  # checkov:skip=CKV_GCP_81:Google's own keys encrypt it. A key of the user's needs a KMS design that a blueprint cannot choose.
  project                    = var.project_id
  location                   = var.region
  dataset_id                 = "risk"
  deletion_policy            = var.delete_data ? "DELETE" : "PREVENT"
  delete_contents_on_destroy = var.delete_data
}

resource "google_bigquery_table" "losses" {
  # checkov:skip=CKV_GCP_80:An external table stores nothing.
  # checkov:skip=CKV_GCP_121:Deleting an external table leaves its files in the bucket.
  project             = var.project_id
  dataset_id          = google_bigquery_dataset.risk.dataset_id
  table_id            = "losses"
  description         = "The loss on each simulated path. _FILE_NAME holds the run's id."
  deletion_protection = false
  # Given, because there is no file to detect it from before the first run.
  schema = jsonencode([{ name = "loss", type = "FLOAT", mode = "NULLABLE" }])

  external_data_configuration {
    autodetect    = false
    source_format = "PARQUET"
    source_uris   = ["gs://${var.results_bucket_name}/risk/*.parquet"]
  }
}

resource "google_bigquery_dataset_iam_member" "analyst" {
  for_each = var.analysts

  project    = var.project_id
  dataset_id = google_bigquery_dataset.risk.dataset_id
  role       = "roles/bigquery.dataEditor"
  member     = each.value
}

resource "google_project_iam_member" "analyst" {
  for_each = var.analysts

  project = var.project_id
  role    = "roles/bigquery.jobUser"
  member  = each.value
}
