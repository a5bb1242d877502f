output "table" {
  description = "The table's name in SQL."
  value       = "${var.project_id}.${google_bigquery_dataset.risk.dataset_id}.${google_bigquery_table.losses.table_id}"
}
