output "image_url" {
  description = "The team's image, with its tag."
  value       = module.team.image_url
}

output "data_bucket_name" {
  description = "The bucket that jobs read."
  value       = module.team.data_bucket_name
}

output "model_bucket_name" {
  description = "The bucket that jobs write."
  value       = module.team.results_bucket_name
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.team.contracts
}
