variable "settings" {
  description = "Variable name to its value, after conversion to its type."
  type        = any
}

variable "as_written" {
  description = "The same variables as terraform.tfvars has them. Conversion drops unknown keys without a word."
  type        = any
  default     = {}
}

variable "allow_examples" {
  description = "Let the example values that batchyard ships pass."
  type        = bool
}
