variable "release" {
  description = "JobSet's version, the address of its Helm chart, and its image without a tag."
  type        = object({ version = string, chart = string, image = string })
}

variable "offline" {
  description = "Plan with the kueue module's stand-in chart, which cannot be installed."
  type        = bool
}
