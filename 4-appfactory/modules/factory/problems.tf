locals {
  platform_projects = concat([var.contract.seed_project_id], values(var.contract.environments)[*].project_id)
  every_project     = concat(local.platform_projects, flatten([for ids in local.project_ids : values(ids)]))
  longest_team_name = 30 - length("${var.contract.prefix}--adm")

  # Each rule is whether it holds, and what to say after "applications.<application>.<team>" if it does not.
  rules = {
    for team, it in local.teams : "applications.${it.application}.${team}" => flatten([
      [for id in local.project_ids[team] : [
        {
          holds = length(id) <= 30
          or    = "would get the project id ${jsonencode(id)}, and an id has at most 30 characters. Keep the team's name to ${local.longest_team_name}, or set admin_project_id and infra_project_ids."
        },
        {
          holds = can(regex("^[a-z][a-z0-9-]{4,}[a-z0-9]$", id)) && !can(regex("google|ssl", id))
          or    = "would get the project id ${jsonencode(id)}. An id is 6 to 30 lowercase letters, digits and inner hyphens, without \"google\" or \"ssl\"."
        },
        {
          holds = length([for other in local.every_project : other if other == id]) == 1
          or    = "would share the project ${jsonencode(id)}. Give it one of its own: its pipeline administers all that is there."
        },
      ]],
      [for env in setsubtract(keys(it.infra_project_ids), var.contract.promotion_order) : {
        holds = false
        or    = "has infra_project_ids.${env}, and stage 1 has no such environment. Use: ${join(", ", var.contract.promotion_order)}."
      }],
      [for env in setsubtract(var.contract.promotion_order, keys(it.infra_project_ids)) : {
        holds = it.create_infra_project
        or    = "has create_infra_project = false. Name the project to use in infra_project_ids.${env}."
      }],
      {
        holds = !(it.create_admin_project || it.create_infra_project) || (var.contract.teams_folder_number != null && var.contract.billing_account != null)
        or    = "needs new projects. Set platform.folder_id and platform.billing_account in stage 1, or name projects that exist."
      },
      { holds = it.monthly_budget == null || var.contract.billing_account != null, or = "has a budget. Set platform.billing_account in stage 1." },
      {
        holds = local.repositories == null || can(local.repositories.repositories[local.repository_keys[team]])
        or    = "has no repository. Add ${team}, or blueprint, to cloudbuildv2_repository_config.repositories in stage 4."
      },
    ])
  }

  problems = flatten([for team, rules in local.rules : [for rule in rules : "${team} ${rule.or}" if !rule.holds]])
}
