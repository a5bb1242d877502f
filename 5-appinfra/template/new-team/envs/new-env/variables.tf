variable "contract" {
  description = "What stage 4 publishes. batchyard and the pipeline write it to contract.auto.tfvars.json."
  type        = any
}

variable "image_tag" {
  description = "The tag that jobs run."
  type        = string
}
