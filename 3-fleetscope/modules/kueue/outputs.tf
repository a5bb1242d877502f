output "version" {
  description = "The version that is installed."
  value       = var.release.version
  depends_on  = [helm_release.kueue]
}
