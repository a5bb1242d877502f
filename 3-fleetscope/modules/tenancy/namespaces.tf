resource "kubernetes_namespace_v1" "team" {
  for_each = module.queues.teams

  metadata {
    name = each.value.namespace
    labels = merge(each.value.labels, local.openshift_labels, {
      "pod-security.kubernetes.io/enforce" = var.pod_security
      "pod-security.kubernetes.io/warn"    = var.pod_security
      "pod-security.kubernetes.io/audit"   = "restricted"
    })
    # For the message that a Job with no queue gets.
    annotations = { "batchyard/local-queue" = each.value.local_queue }
  }

  # No team has a namespace before the rules hold in it.
  depends_on = [kubectl_manifest.policy_binding]
}

locals {
  namespaces = { for team, namespace in kubernetes_namespace_v1.team : team => namespace.metadata[0].name }

  job_service_account = "batchyard-job"
  config_map          = "batchyard"
}

# Jobs run as this account. It has no rights in the cluster, so it needs no token.
resource "kubernetes_service_account_v1" "job" {
  for_each = local.namespaces

  metadata {
    name      = local.job_service_account
    namespace = each.value
  }
  automount_service_account_token = false

  # OpenShift adds its registry's secret to every account.
  lifecycle {
    ignore_changes = [image_pull_secret, secret]
  }
}

# Jobs take these as environment variables, so one manifest serves every team and cluster.
resource "kubernetes_config_map_v1" "job_defaults" {
  for_each = { for team, namespace in local.namespaces : team => namespace if var.job_defaults != null }

  metadata {
    name      = local.config_map
    namespace = each.value
  }
  data = {
    BATCHYARD_DATA    = "${var.job_defaults.store_root}/${each.key}/data"
    BATCHYARD_RESULTS = "${var.job_defaults.store_root}/${each.key}/results"
    BATCHYARD_LOGS    = "${var.job_defaults.store_root}/${each.key}/logs"
    BATCHYARD_IMAGE   = var.job_defaults.image
  }
}
