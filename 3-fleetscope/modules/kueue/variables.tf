variable "release" {
  description = "Kueue's version, the address of its Helm chart, and its image without a tag."
  type        = object({ version = string, chart = string, image = string })
}

variable "offline" {
  description = "Plan with a chart that cannot be installed. Helm reads the real one at plan time, over the network."
  type        = bool
  default     = false
}

variable "transformations" {
  description = "Kueue's resources.transformations, from the accelerators module."
  type        = any
}
