locals {
  on_github = var.config.repo_type == "GITHUBv2"
  secrets = {
    for key, id in var.config.secret_ids : key => {
      project = split("/", id)[1]
      name    = split("/", id)[3]
      latest  = "${id}/versions/latest"
    }
  }
}

# Cloud Build reads the tokens as its own service agent. No pipeline's identity can.
resource "google_secret_manager_secret_iam_member" "service_agent" {
  for_each = { for key, secret in local.secrets : key => secret if key != "github_app_id_secret_id" }

  project   = each.value.project
  secret_id = each.value.name
  role      = "roles/secretmanager.secretAccessor"
  member    = "serviceAccount:service-${var.project.number}@gcp-sa-cloudbuild.iam.gserviceaccount.com"

  depends_on = [terraform_data.service_agent_exists]
}

resource "terraform_data" "service_agent_exists" {
  input = var.project.id
}

# Making the connection tries the tokens at once, and a new grant takes a while to hold.
resource "time_sleep" "grants" {
  create_duration = "60s"
  triggers        = { for key, grant in google_secret_manager_secret_iam_member.service_agent : key => grant.id }
}

# A name that is unknown on the first plan defers the look-up, so that plan needs no network.
resource "terraform_data" "installation" {
  count = local.on_github ? 1 : 0

  input = local.secrets.github_app_id_secret_id
}

data "google_secret_manager_secret_version_access" "installation" {
  count = local.on_github ? 1 : 0

  project = terraform_data.installation[0].output.project
  secret  = terraform_data.installation[0].output.name
}

resource "google_cloudbuildv2_connection" "this" {
  project  = var.project.id
  location = var.region
  name     = local.on_github ? "batchyard-github" : "batchyard-gitlab"

  dynamic "github_config" {
    for_each = local.on_github ? [1] : []
    content {
      app_installation_id = trimspace(data.google_secret_manager_secret_version_access.installation[0].secret_data)
      authorizer_credential {
        oauth_token_secret_version = local.secrets.github_secret_id.latest
      }
    }
  }

  dynamic "gitlab_config" {
    for_each = local.on_github ? [] : [1]
    content {
      host_uri                      = var.config.host
      webhook_secret_secret_version = local.secrets.gitlab_webhook_secret_id.latest
      authorizer_credential {
        user_token_secret_version = local.secrets.gitlab_authorizer_credential_secret_id.latest
      }
      read_authorizer_credential {
        user_token_secret_version = local.secrets.gitlab_read_authorizer_credential_secret_id.latest
      }
    }
  }

  depends_on = [time_sleep.grants]
}

resource "google_cloudbuildv2_repository" "this" {
  for_each = var.repository_keys

  project           = var.project.id
  location          = var.region
  parent_connection = google_cloudbuildv2_connection.this.name
  name              = var.config.repositories[each.key].repository_name
  remote_uri        = var.config.repositories[each.key].repository_url
}
