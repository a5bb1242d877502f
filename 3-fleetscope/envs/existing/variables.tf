variable "kubeconfig" {
  description = "An administrator's kubeconfig, for a cluster that has Kueue."
  type        = string
}

variable "context" {
  description = "The kubeconfig's context. Default: its current one."
  type        = string
  default     = null
}

variable "env" {
  description = "The environment that the cluster serves."
  type        = string
  default     = "development"
}

variable "openshift" {
  description = "Whether the cluster is OpenShift."
  type        = bool
  default     = false
}

variable "job_defaults" {
  description = "The image of a job that names none, and the store_root under which each team keeps its files."
  type        = any
  default     = null
}

# tflint-ignore: terraform_unused_declarations
variable "gke" {
  description = "For the cloud roots, which read the same terraform.tfvars."
  type        = any
  default     = {}
}
