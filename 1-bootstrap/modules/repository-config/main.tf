locals {
  at     = "cloudbuildv2_repository_config"
  config = var.cloudbuildv2_repository_config

  secret_keys = {
    GITLABv2 = ["gitlab_authorizer_credential_secret_id", "gitlab_read_authorizer_credential_secret_id", "gitlab_webhook_secret_id"]
    GITHUBv2 = ["github_secret_id", "github_app_id_secret_id"]
  }
  secret_ids = try({ for key in local.secret_keys[local.config.repo_type] : key => local.config[key] }, {})

  host = try(local.config.repo_type == "GITHUBv2", false) ? "https://github.com" : try(trimsuffix(local.config.gitlab_enterprise_host_uri, "/"), "https://gitlab.com")

  problems = flatten([
    for config in local.config[*] : [
      contains(keys(local.secret_keys), config.repo_type) ? [] : [
        "${local.at}.repo_type is ${jsonencode(config.repo_type)}. Use GITLABv2 or GITHUBv2."
      ],
      [
        for key, id in local.secret_ids :
        "${local.at}.${key} is ${id == null ? "missing" : jsonencode(id)}. Use projects/<number>/secrets/<name>, with no version."
        if !can(regex("^projects/[0-9]+/secrets/[A-Za-z0-9_-]{1,255}$", id))
      ],
      config.secret_project_id == null || can(regex("^[a-z][a-z0-9-]{4,28}[a-z0-9]$", config.secret_project_id)) ? [] : [
        "${local.at}.secret_project_id is ${jsonencode(config.secret_project_id)}. Use a project id."
      ],
      [
        for key, repository in config.repositories :
        "${local.at}.repositories.${key}.repository_url is ${jsonencode(repository.repository_url)}. Use ${local.host}/<owner>/<name>.git; your own GitLab also needs gitlab_enterprise_host_uri."
        if !try(startswith(repository.repository_url, "${local.host}/") && can(regex("^https://\\S+\\.git$", repository.repository_url)), false)
      ],
      [
        for key, repository in config.repositories :
        "${local.at}.repositories.${key}.repository_name is ${jsonencode(repository.repository_name)}. Use letters, digits, dots, hyphens and underscores."
        if !can(regex("^[A-Za-z0-9._-]{1,100}$", repository.repository_name))
      ],
    ]
  ])
}
