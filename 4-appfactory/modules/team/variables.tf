variable "name" {
  description = "The team's name."
  type        = string
}

variable "options" {
  description = "The team's entry of `applications`, as the settings module gives it."
  type        = any
}

variable "project_ids" {
  description = "`admin`, and each environment, to the id of its project."
  type        = map(string)
}

variable "folder" {
  description = "Where new projects go, as folders/<number>."
  type        = string
}

variable "platform" {
  description = "Stage 1's contract, as the factory module types it."
  type        = any
}

variable "repository_config" {
  description = "The `checked` output of the repository-config module. With null there are no triggers."
  type        = any
}

variable "repository_key" {
  description = "The team's entry in repository_config.repositories."
  type        = string
}
