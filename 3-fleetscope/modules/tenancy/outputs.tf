output "teams" {
  description = "Team to its group, namespace, cluster_queue and local_queue."
  value = {
    for team, names in module.queues.teams : team => {
      group         = var.namespace_ids[team]
      namespace     = names.namespace
      cluster_queue = names.cluster_queue
      local_queue   = names.local_queue
    }
  }
}

output "kueue_resources" {
  description = "The flavors and queues, as YAML for `kubectl apply`."
  value = join("---\n", [
    for object in concat(
      values(module.queues.resource_flavors),
      values(module.queues.cluster_queues),
      values(module.queues.local_queues),
    ) : yamlencode(object)
  ])
}
