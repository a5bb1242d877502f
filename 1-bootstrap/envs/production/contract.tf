variable "contract" {
  description = "What the shared root publishes. batchyard and the pipeline write it to contract.auto.tfvars.json."
  type        = any
}
