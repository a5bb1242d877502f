output "id" {
  description = "The project's id. What uses it waits for the project's APIs."
  value       = var.project_id
  depends_on  = [time_sleep.apis]
}

output "number" {
  description = "The project's number."
  value       = one(concat(google_project.this[*].number, data.google_project.existing[*].number))
}
