output "git_version" {
  description = "Such as v1.36.1-gke.1000. Null offline."
  value       = one(data.kubernetes_server_version.this[*].git_version)
}

output "mutating_policy_version" {
  description = "The version of admissionregistration.k8s.io that serves MutatingAdmissionPolicy. Null before Kubernetes 1.36."
  value       = alltrue([for it in data.kubernetes_server_version.this : tonumber(regex("^[0-9]+", it.minor)) >= 36]) ? "v1" : null
}
