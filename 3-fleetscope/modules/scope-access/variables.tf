variable "project_id" {
  description = "The fleet's project."
  type        = string
}

variable "holders" {
  description = "A fixed label to an identity, a fleet scope, and its role there: ADMIN, EDIT or VIEW."
  type        = map(object({ scope = string, email = string, is_group = optional(bool, false), role = string }))
}
