variable "contract" {
  description = "What stage 4 publishes. batchyard and the pipeline write it to contract.auto.tfvars.json."
  type        = any
}

variable "image_tag" {
  description = "The tag that jobs run."
  type        = string
}

variable "notebook_environments" {
  description = "The environments that get a Workbench instance."
  type        = set(string)

  validation {
    condition     = length(setsubtract(var.notebook_environments, ["development", "nonproduction", "production"])) == 0
    error_message = "notebook_environments is ${jsonencode(var.notebook_environments)}. Use any of development, nonproduction and production."
  }
}

variable "notebook_machine_type" {
  description = "The Workbench instance's size."
  type        = string
  default     = null
}
