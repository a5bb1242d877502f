variable "image" {
  description = "An image with Python 3.11 or later."
  type        = string
}

variable "timeout" {
  description = "Kueue's waitForPodsReady.timeout."
  type        = string
}
