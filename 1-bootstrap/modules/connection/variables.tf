variable "project" {
  description = "The project whose pipelines use the connection."
  type        = object({ id = string, number = string })
}

variable "region" {
  description = "The region of the connection and its triggers."
  type        = string
}

variable "config" {
  description = "The `checked` output of the repository-config module."
  type        = any
}

variable "repository_keys" {
  description = "The entries of config.repositories to link."
  type        = set(string)
}
