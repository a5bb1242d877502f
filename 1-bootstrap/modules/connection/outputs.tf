output "repository_ids" {
  description = "Repository key to the id that a trigger names."
  value       = { for key, repository in google_cloudbuildv2_repository.this : key => repository.id }
}
