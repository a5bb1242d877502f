output "image_url" {
  description = "The team's image, with its tag."
  value       = local.image_url
}

output "data_bucket_name" {
  description = "The bucket that jobs read."
  value       = module.bucket["data"].name
}

output "results_bucket_name" {
  description = "The bucket that jobs write."
  value       = module.bucket["results"].name
}

output "members" {
  description = "The team's group and its notebooks' account, as IAM members."
  value       = { group = "group:${var.contract.group}", notebook = "serviceAccount:${var.contract.notebook_account}" }
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.publish.contracts
}
