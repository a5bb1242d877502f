output "pods_ready_timeout" {
  description = "How long Kueue gives an admitted job's pods to start."
  value       = local.shared.waitForPodsReady.timeout
}
