variable "env" {
  description = "The environment to build."
  type        = string

  validation {
    condition     = contains(keys(var.settings.environments), var.env)
    error_message = "${var.env} is not in `environments`. Add it to 1-bootstrap/terraform.tfvars, and apply the shared root first."
  }

  validation {
    condition     = !contains(keys(var.settings.environments), var.env) || contains(keys(var.contract.environments), var.env)
    error_message = "${var.env} has no project yet. Apply 1-bootstrap/envs/shared first."
  }
}

variable "settings" {
  description = "The `checked` output of the settings module."
  type        = any
}

variable "contract" {
  description = "What 1-bootstrap/envs/shared publishes."
  type = object({
    format_version = number
    region         = string
    environments = map(object({
      project_id            = string
      project_number        = string
      bootstrap_publish_to  = string
      fleetscope_publish_to = string
    }))
  })

  validation {
    condition     = var.contract.format_version == 1
    error_message = "The contract has format ${var.contract.format_version}, and this stage reads format 1. Bring the stages to the same release."
  }
}
