output "checked" {
  description = "platform, environments with their defaults, promotion_order, repository_config, and each stage's repository key."
  value = {
    platform          = var.platform
    environments      = local.environments
    promotion_order   = [for env in local.promotion_order : env if contains(keys(var.environments), env)]
    repository_config = module.repositories.checked
    stage_repository  = local.stage_repository
  }
  depends_on = [module.checks]

  precondition {
    condition     = length(concat(local.environment_problems, local.repository_problems)) == 0
    error_message = join("\n", concat(local.environment_problems, local.repository_problems))
  }
}

output "examples" {
  description = "A sentence for each example value that is still there."
  value       = module.checks.examples
}
