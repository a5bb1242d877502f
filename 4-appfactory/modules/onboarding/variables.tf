variable "env" {
  description = "The environment whose cluster the teams are let into."
  type        = string
}

variable "settings" {
  description = "The `checked` output of the settings module."
  type        = any

  validation {
    condition = length(setsubtract(keys(var.settings.teams), keys(var.contract.tenants))) == 0
    error_message = join(" ", [
      for team in setsubtract(keys(var.settings.teams), keys(var.contract.tenants)) :
      "${team} is in stage 4's applications, and not in stage 3's namespace_ids. Add it there and apply stage 3, or correct the name."
    ])
  }

  validation {
    condition = length(setsubtract(keys(var.contract.tenants), keys(var.settings.teams))) == 0
    error_message = join(" ", [
      for team in setsubtract(keys(var.contract.tenants), keys(var.settings.teams)) :
      "${team} is in stage 3's namespace_ids, and not in stage 4's applications. Add it there, or remove it from stage 3 and apply that."
    ])
  }

  validation {
    condition = length(setsubtract(keys(var.settings.teams), keys(var.contract.teams))) == 0
    error_message = join(" ", [
      for team in setsubtract(keys(var.settings.teams), keys(var.contract.teams)) :
      "${team} has no projects yet. Run `batchyard apply 4 --env shared`, or push to ${reverse(var.contract.promotion_order)[0]} first."
    ])
  }
}

variable "contract" {
  description = "What stage 3 publishes for this environment, merged with what 4-appfactory/envs/shared publishes."
  type = object({
    format_version = number
    env            = string
    cluster        = map(string)
    tenants = map(object({
      group               = string
      namespace           = string
      job_service_account = string
      config_map          = string
      queue_reader_role   = string
      quota_reader_role   = string
    }))

    region          = string
    promotion_order = list(string)
    teams = map(object({
      admin_project_id = string
      delete_data      = bool
      planner          = string
      environments = map(object({
        project_id       = string
        applier          = string
        image_builder    = string
        notebook_account = string
        contract_url     = string
        publish_to       = string
      }))
    }))
  })

  validation {
    condition     = var.contract.format_version == 1
    error_message = "The contract has format ${var.contract.format_version}, and this stage reads format 1. Bring the stages to the same release."
  }

  validation {
    condition     = var.contract.env == var.env
    error_message = "The contract is for ${var.contract.env}, and this root is for ${var.env}. Use this environment's contract."
  }
}
