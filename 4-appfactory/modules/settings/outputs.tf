output "checked" {
  description = "teams, each with its application and its defaults, and repository_config."
  value       = { teams = local.teams, repository_config = module.repositories.checked }
  depends_on  = [module.checks]

  precondition {
    condition     = length(local.problems) == 0
    error_message = join("\n", local.problems)
  }
}

output "examples" {
  description = "A sentence for each example value that is still there."
  value       = module.checks.examples
}
