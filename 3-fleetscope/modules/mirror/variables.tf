variable "project_id" {
  description = "The cluster's project."
  type        = string
}

variable "region" {
  description = "Where the copies are kept."
  type        = string
}

variable "image" {
  description = "The image to mirror, with its registry and without a tag."
  type        = string
}

variable "node_service_account" {
  description = "The e-mail address of the account that pulls images."
  type        = string
}
