# The modules own the types and checks.

variable "contract" {
  description = "What the stages before publish. batchyard and the pipeline write it to contract.auto.tfvars.json."
  type        = any
}

variable "applications" {
  description = "Application to team to its projects."
  type        = any
}

variable "cloudbuildv2_repository_config" {
  description = "The git host, its secrets and the teams' repositories. Default: stage 1's."
  type        = any
  default     = null
}

variable "offline" {
  description = "Set by `batchyard plan --offline`, to let the example values pass."
  type        = bool
  default     = false
}
