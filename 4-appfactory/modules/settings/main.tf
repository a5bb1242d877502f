locals {
  homes = transpose({ for application, teams in var.applications : application => keys(teams) })

  teams = merge([
    for application, teams in var.applications : {
      for team, it in teams : team => merge(it, { application = application })
    }
  ]...)

  problems = concat(
    [
      for name in setintersection(keys(var.applications), ["cloudbuild", "modules", "template"]) :
      "applications.${name} would share the folder 5-appinfra/${name}. Give the application another name."
    ],
    [for team, homes in local.homes : "${team} is in the applications ${join(" and ", homes)}. Keep it in one." if length(homes) > 1],
    [
      for team, it in local.teams :
      "applications.${it.application}.${team} has create_admin_project = false. Name the project to use in admin_project_id."
      if !it.create_admin_project && it.admin_project_id == null
    ],
    [
      for team, it in local.teams :
      "applications.${it.application}.${team}.monthly_budget is ${it.monthly_budget}. Use a whole amount above 0, in the billing account's currency."
      if it.monthly_budget != null && !can(regex("^[1-9][0-9]*$", it.monthly_budget))
    ],
    [
      for key in setsubtract(try(keys(module.repositories.typed.repositories), []), concat(["blueprint"], keys(local.teams))) :
      "cloudbuildv2_repository_config.repositories has the key ${jsonencode(key)}. Use blueprint, or a team: ${join(", ", keys(local.teams))}."
    ],
  )
}

module "repositories" {
  source = "../repository-config"

  cloudbuildv2_repository_config = var.cloudbuildv2_repository_config
}

module "checks" {
  source = "../checks"

  settings       = { applications = var.applications, cloudbuildv2_repository_config = module.repositories.typed }
  as_written     = merge(var.as_written, { cloudbuildv2_repository_config = var.cloudbuildv2_repository_config })
  allow_examples = var.offline
}
