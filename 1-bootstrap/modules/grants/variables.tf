variable "project_id" {
  description = "The project that the roles are held on."
  type        = string
}

variable "holders" {
  description = "A fixed label to a member, its roles, and the roles (at most 10) that it may give to others."
  type = map(object({
    member    = string
    roles     = list(string)
    may_grant = optional(list(string), [])
  }))
}
