# The settings module owns the types and checks of what terraform.tfvars sets.

variable "platform" {
  description = "The prefix, folder, billing account and all else that the environments share."
  type        = any
}

variable "environments" {
  description = "Each environment to build, and its cluster."
  type        = any
}

variable "cloudbuildv2_repository_config" {
  description = "The git host, its secrets and the repositories."
  type        = any
  default     = null
}

variable "offline" {
  description = "Set by `batchyard plan --offline`, to let the example values pass."
  type        = bool
  default     = false
}
