applications = {
  hpc = {
    hpc-team-a = {
      create_admin_project = false
      create_infra_project = false
      admin_project_id     = "acme-vision-admin"
      infra_project_ids    = { development = "acme-vision-dev", production = "acme-vision-prod" }
      delete_data          = true
    }
    hpc-team-b = {
      create_admin_project = false
      create_infra_project = false
      admin_project_id     = "acme-quants-admin"
      infra_project_ids    = { development = "acme-quants-dev", production = "acme-quants-prod" }
      monthly_budget       = 5000
    }
  }
}

cloudbuildv2_repository_config = {
  repo_type = "GITHUBv2"
  repositories = {
    hpc-team-a = { repository_name = "vision", repository_url = "https://github.com/acme-teams/vision.git" }
    hpc-team-b = { repository_name = "quants", repository_url = "https://github.com/acme-teams/quants.git" }
  }
  github_secret_id        = "projects/123456789012/secrets/teams-token"
  github_app_id_secret_id = "projects/123456789012/secrets/teams-installation"
}
