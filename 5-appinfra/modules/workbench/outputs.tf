output "service_account" {
  description = "The e-mail address of the instance's account."
  value       = var.service_account
}

output "proxy_uri" {
  description = "Where JupyterLab opens."
  value       = google_workbench_instance.this.proxy_uri
}
