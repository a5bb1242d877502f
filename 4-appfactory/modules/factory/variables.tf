variable "settings" {
  description = "The `checked` output of the settings module."
  type        = any
}

variable "contract" {
  description = "What 1-bootstrap/envs/shared publishes."
  type = object({
    format_version       = number
    prefix               = string
    region               = string
    billing_account      = string
    teams_folder_number  = string
    production_approvers = list(string)
    delete_data          = bool
    seed_project_id      = string
    repository_config    = any
    promotion_order      = list(string)
    environments         = map(object({ short_name = string, project_id = string }))
    appfactory = object({
      planner    = object({ member = string })
      appliers   = map(object({ member = string }))
      publish_to = string
    })
  })

  validation {
    condition     = var.contract.format_version == 1
    error_message = "The contract has format ${var.contract.format_version}, and this stage reads format 1. Bring the stages to the same release."
  }
}
