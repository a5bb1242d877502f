locals {
  # Every pod's CPU, memory and disk count against this flavor, also a pod's on an accelerator node.
  # With an accelerator in a resource group of its own, a CPU job can never be sent to its nodes.
  compute_flavor = "on-demand"

  known_flavors = merge(
    {
      (local.compute_flavor) = {
        resources   = ["cpu", "memory", "ephemeral-storage"]
        node_labels = {}
        node_taints = []
      }
    },
    {
      for name, accelerator in yamldecode(file("${path.module}/accelerators.yaml")) : name => {
        resources   = [accelerator.resource]
        node_labels = accelerator.node_labels
        node_taints = accelerator.node_taints
      }
    },
  )

  flavors = {
    for name, flavor in local.known_flavors : name => flavor
    if name == local.compute_flavor || anytrue([for quota in var.quotas : contains(keys(quota), name)])
  }

  resource_flavors = {
    for name, flavor in local.flavors : name => {
      apiVersion = local.api_version
      kind       = "ResourceFlavor"
      metadata   = { name = name }
      spec = {
        for field, value in {
          nodeLabels  = flavor.node_labels
          tolerations = [for taint in flavor.node_taints : { key = taint.key, operator = "Exists", effect = taint.effect }]
        } : field => value if length(value) > 0
      }
    }
  }
}
