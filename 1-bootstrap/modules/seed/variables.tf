variable "settings" {
  description = "The `checked` output of the settings module."
  type        = any
}
