variable "project_id" {
  description = "The team's project."
  type        = string
}

variable "name" {
  description = "Names the instance, its network and its bucket."
  type        = string
  default     = "notebook"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,24}[a-z0-9]$", var.name))
    error_message = "The notebook's name is ${jsonencode(var.name)}. Use 2 to 26 lowercase letters, digits and inner hyphens."
  }
}

variable "region" {
  description = "The region of the instance and the bucket."
  type        = string
}

variable "zone" {
  description = "The instance's zone. Default: the region's zone b, which every region has."
  type        = string
  default     = null

  validation {
    condition     = var.zone == null || can(regex("^${var.region}-[a-z]$", var.zone))
    error_message = "The notebook's zone is ${jsonencode(var.zone)}. Use a zone of ${var.region}."
  }
}

variable "machine_type" {
  description = "The instance's size. The simulations run on the cluster."
  type        = string
  default     = "e2-standard-4"
  nullable    = false
}

variable "service_account" {
  description = "The e-mail address of the instance's own account, which stage 4 makes and lets into the cluster."
  type        = string
}

variable "cluster" {
  description = "The fleet's project, and the cluster's name and location in the fleet."
  type        = object({ project_id = string, name = string, location = string })
}

variable "team" {
  description = "The team whose queue the notebook uses."
  type        = string
}

variable "users" {
  description = "A fixed label to a member who may open, start and stop the instance."
  type        = map(string)
  default     = {}
}

variable "planner" {
  description = "The e-mail address of a pipeline's read-only identity, which must read the uploaded files to plan."
  type        = string
  default     = null
}

variable "delete_data" {
  description = "Let Terraform delete the instance with the notebooks on its disk."
  type        = bool
  default     = false
}
