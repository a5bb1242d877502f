# The modules own the types and checks.

variable "contract" {
  description = "What stage 1 publishes. batchyard and the pipeline write it to contract.auto.tfvars.json."
  type        = any
}

variable "gke" {
  description = "Kueue's release and mirror, and the addresses of Google's APIs."
  type        = any
  default     = {}
}

variable "offline" {
  description = "Set by `batchyard plan --offline`, to let the example values pass and to do without Kueue's chart."
  type        = bool
  default     = false
}
