variable "team" {
  description = "The team that the root is for."
  type        = string
}

variable "env" {
  description = "The environment that the root is for."
  type        = string
}

variable "contract" {
  description = "What stage 4 publishes for this team and environment."
  type = object({
    format_version      = number
    env                 = string
    team                = string
    region              = string
    project_id          = string
    delete_data         = bool
    group               = string
    planner             = string
    image_builder       = string
    notebook_account    = string
    namespace           = string
    job_service_account = string
    config_map          = string
    publish_to          = string
    cluster = object({
      project_id           = string
      project_number       = string
      name                 = string
      location             = string
      node_service_account = string
    })
  })

  validation {
    condition     = var.contract.format_version == 1
    error_message = "The contract has format ${var.contract.format_version}, and this stage reads format 1. Bring the stages to the same release."
  }

  validation {
    condition     = var.contract.team == var.team && var.contract.env == var.env
    error_message = "The contract is for ${var.contract.team} in ${var.contract.env}, and this root is for ${var.team} in ${var.env}. Use this root's contract."
  }
}

variable "image" {
  description = "The team's image: its repository, name and tag, and the folder of 6-appsource/images that builds it."
  type        = object({ repository = string, name = string, tag = string, built_from = string })

  validation {
    condition     = can(regex("^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$", var.image.tag))
    error_message = "image_tag is ${jsonencode(var.image.tag)}. Use letters, digits, dots, hyphens and underscores."
  }
}

variable "buckets" {
  description = "What follows the project's id in the names of the two buckets."
  type        = object({ data = optional(string, "data"), results = optional(string, "results") })
  default     = {}
}

variable "data_is_prices" {
  description = "Price files are at the top of the data bucket, and not under prices/."
  type        = bool
  default     = false
}
