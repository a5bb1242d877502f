output "projects" {
  description = "Team to the id of its admin project, and of its project in each environment."
  value       = local.project_ids

  precondition {
    condition     = length(local.problems) == 0
    error_message = join("\n", local.problems)
  }
}

output "roots" {
  description = "The roots of stage 5."
  value       = flatten([for team in module.team : team.roots])
}

output "contracts" {
  description = "URL to the contract that is published there."
  value       = module.publish.contracts
}
