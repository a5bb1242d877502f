output "facts" {
  description = "What the environments' roots need to know of the team."
  value = {
    admin_project_id = module.admin_project.id
    delete_data      = local.delete_data
    planner          = module.pipeline.planner.email
    environments = {
      for env, project in module.infra_project : env => {
        project_id       = project.id
        applier          = module.pipeline.appliers[env].email
        image_builder    = google_service_account.image_builder[env].email
        notebook_account = google_service_account.notebook[env].email
        contract_url     = local.contract_urls[env]["4-appfactory"]
        publish_to       = local.contract_urls[env]["5-appinfra"]
      }
    }
  }
}

output "roots" {
  description = "The team's roots in stage 5."
  value       = [for root in module.pipeline.roots : merge(root, { team = var.name })]
}

output "project_numbers" {
  description = "The numbers of all the team's projects."
  value       = concat([module.admin_project.number], values(module.infra_project)[*].number)
}
