variable "urls" {
  description = "gs:// URLs, with spaces between them. Where contracts share a key, the later one holds."
  type        = string
}

variable "download" {
  description = "Read the objects, and do not just look for them."
  type        = bool
}
