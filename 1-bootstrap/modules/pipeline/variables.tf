variable "stage" {
  description = "The stage's folder, such as 3-fleetscope. Its name without the number names the identities, buckets and triggers."
  type        = string
}

variable "project_id" {
  description = "The project that holds the identities, the state and the triggers."
  type        = string
}

variable "region" {
  description = "The region of the triggers and the state."
  type        = string
}

variable "environments" {
  description = "The environments, in the order of promotion. Each has a branch of its name."
  type        = list(string)
}

variable "roots" {
  description = "In the order of applying: each root's environment (or shared), its folder within the stage, and the URLs of the contracts that it reads and publishes."
  type = list(object({
    env       = string
    folder    = string
    reads     = list(string)
    publishes = list(string)
  }))
}

variable "repository" {
  description = "The linked repository, and whether the stage's files are at its top. With null there are no triggers."
  type        = object({ id = string, stage_at_top = bool })
}

variable "watched" {
  description = "Patterns within the stage. A push that changes none of these files starts no build."
  type        = list(string)
  default     = ["**"]
}

variable "approve_production" {
  description = "Hold a push to production until someone approves its build."
  type        = bool
}

variable "delete_data" {
  description = "Let Terraform delete the state buckets."
  type        = bool
}
