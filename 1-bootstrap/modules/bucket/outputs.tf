output "name" {
  description = "The bucket's name."
  value       = google_storage_bucket.this.name
}

output "url" {
  description = "gs://<name>, known at plan time."
  value       = "gs://${google_storage_bucket.this.name}"
}
