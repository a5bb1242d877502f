output "typed" {
  description = "The configuration, with every optional key present."
  value       = local.config
}

output "checked" {
  description = "The configuration, plus the host and the secret_ids that its repo_type needs. Null if there is none."
  value       = local.config == null ? null : merge(local.config, { host = local.host, secret_ids = local.secret_ids })

  precondition {
    condition     = length(local.problems) == 0
    error_message = join("\n", local.problems)
  }
}
