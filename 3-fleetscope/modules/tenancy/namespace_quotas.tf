# What costs money, or room in the API server, and is no business of Kueue's.
locals {
  default_namespace_quota = {
    "requests.storage"       = "1Ti"
    "persistentvolumeclaims" = "100"

    # Each of these is an address that can be reached from outside the cluster.
    "services.loadbalancers"                   = "0"
    "services.nodeports"                       = "0"
    "count/ingresses.networking.k8s.io"        = "0"
    "count/gateways.gateway.networking.k8s.io" = "0"

    # A JobSet keeps its Service for as long as it exists.
    "services" = "1100"

    "configmaps"                                   = "500"
    "secrets"                                      = "500"
    "count/serviceaccounts"                        = "100"
    "count/jobs.batch"                             = "20k"
    "count/jobsets.jobset.x-k8s.io"                = "1k"
    "count/cronjobs.batch"                         = "100"
    "count/roles.rbac.authorization.k8s.io"        = "100"
    "count/rolebindings.rbac.authorization.k8s.io" = "100"
    "count/poddisruptionbudgets.policy"            = "100"
    "count/horizontalpodautoscalers.autoscaling"   = "100"
    "count/leases.coordination.k8s.io"             = "100"
    "count/resourceclaims.resource.k8s.io"         = "1k"
  }
}

resource "kubectl_manifest" "namespace_quota" {
  for_each = local.namespaces

  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "ResourceQuota"
    metadata   = { name = "batchyard", namespace = each.value }
    spec       = { hard = merge(local.default_namespace_quota, lookup(var.namespace_quotas, each.key, {})) }
  })
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"

  # The API server refuses what a new quota covers until the quota's use has been counted.
  depends_on = [kubernetes_service_account_v1.job, kubernetes_config_map_v1.job_defaults, kubernetes_role_binding_v1.team, kubernetes_role_binding_v1.any_user_but_root]
}
