variable "offline" {
  description = "Ask no cluster, and plan for a current one."
  type        = bool
  default     = false
}
