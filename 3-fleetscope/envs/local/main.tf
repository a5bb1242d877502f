module "tenancy" {
  source = "../../modules/tenancy"

  env                             = var.contract.env
  job_defaults                    = var.contract.job_defaults
  namespace_ids                   = var.namespace_ids
  additional_namespace_identities = var.additional_namespace_identities
  quotas                          = var.quotas
}
