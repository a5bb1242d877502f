output "image_url" {
  description = "The team's image, with its tag."
  value       = module.team.image_url
}

output "stocks_data_bucket_name" {
  description = "The bucket of price files, which jobs may only read."
  value       = module.team.data_bucket_name
}

output "results_bucket_name" {
  description = "The bucket that jobs write."
  value       = module.team.results_bucket_name
}

output "losses_table" {
  description = "The BigQuery table over every run's Parquet files."
  value       = module.losses.table
}

output "vertex_instance_sa" {
  description = "The e-mail address of the notebook's account."
  value       = var.contract.notebook_account
}

output "notebook_uri" {
  description = "Where JupyterLab opens."
  value       = one(module.workbench[*].proxy_uri)
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.team.contracts
}
