variable "contracts" {
  description = "The gs:// URL of each contract, to its content."
  type        = any
}
