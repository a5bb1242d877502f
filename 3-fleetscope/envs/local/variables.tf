variable "contract" {
  description = "What stands in for stage 1. `batchyard local up` writes it to contract.auto.tfvars.json."
  type = object({
    format_version = number
    env            = string
    kubeconfig     = string
    job_defaults   = any
  })

  validation {
    condition     = var.contract.format_version == 1
    error_message = "This blueprint reads contracts of format 1. Use the batchyard release that it came with."
  }
}

# tflint-ignore: terraform_unused_declarations
variable "gke" {
  description = "For the cloud roots, which read the same terraform.tfvars."
  type        = any
  default     = {}
}
