platform = {
  prefix                   = "acme"
  billing_account          = "01A2B3-C4D5E6-F7A8B9"
  region                   = "europe-west4"
  security_group           = "gke-security-groups@acme.test"
  existing_seed_project_id = "acme-automation"
  production_approvers     = ["group:approvers@acme.test"]
}

environments = {
  development = {
    mode                = "standard"
    existing_project_id = "acme-gke-dev"
    existing_network = {
      network    = "projects/acme-gke-dev/global/networks/main"
      subnetwork = "projects/acme-gke-dev/regions/europe-west4/subnetworks/batch"
      pods_range = "batch-pods"
    }
    node_pools = {
      small = { machine_type = "e2-standard-4", max_nodes = 3 }
      t4    = { machine_type = "n1-standard-8", max_nodes = 2, spot = true, gpu_type = "nvidia-tesla-t4", zones = ["europe-west4-b"] }
    }
  }
  production = {
    existing_project_id = "acme-gke-prod"
    existing_cluster = {
      name                 = "batch"
      location             = "europe-west4-a"
      node_service_account = "nodes@acme-gke-prod.iam.gserviceaccount.com"
    }
  }
}

cloudbuildv2_repository_config = {
  repo_type = "GITHUBv2"
  repositories = {
    multitenant        = { repository_name = "bootstrap", repository_url = "https://github.com/acme/bootstrap.git" }
    fleetscope         = { repository_name = "fleetscope", repository_url = "https://github.com/acme/fleetscope.git" }
    applicationfactory = { repository_name = "appfactory", repository_url = "https://github.com/acme/appfactory.git" }
  }
  secret_project_id       = "acme-secrets"
  github_secret_id        = "projects/123456789012/secrets/github-token"
  github_app_id_secret_id = "projects/123456789012/secrets/github-installation"
}
