module "dranet" {
  source = "../dranet"

  env             = var.env
  accelerators    = module.tenancy.compute_classes
  traits          = var.contract.traits
  running_version = module.cluster.git_version
}

resource "kubectl_manifest" "compute_class" {
  for_each = toset(module.dranet.accelerators)

  yaml_body         = yamlencode(module.tenancy.compute_classes[each.key].manifest)
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}
