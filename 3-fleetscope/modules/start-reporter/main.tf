locals {
  identity = yamldecode(file("${path.module}/identity.yaml"))
  metadata = local.identity.account.metadata
  labels   = { "app.kubernetes.io/name" = local.metadata.name }
  size     = { cpu = "100m", memory = "256Mi" }

  deployment = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = local.metadata
    spec = {
      selector = { matchLabels = local.labels }
      template = {
        metadata = { labels = local.labels }
        spec = {
          serviceAccountName = local.metadata.name
          securityContext    = { runAsNonRoot = true, runAsUser = 10001, seccompProfile = { type = "RuntimeDefault" } }
          containers = [{
            name  = "main"
            image = var.image
            # The script itself, so that a new one restarts the pod. Kubernetes would shorten $$.
            command   = ["python3", "-c", replace(file("${path.module}/start_reporter.py"), "$", "$$"), "--timeout=${var.timeout}"]
            resources = { requests = local.size, limits = { memory = local.size.memory } }
            securityContext = {
              allowPrivilegeEscalation = false
              readOnlyRootFilesystem   = true
              capabilities             = { drop = ["ALL"] }
            }
          }]
        }
      }
    }
  }
}

resource "kubectl_manifest" "this" {
  for_each = merge(local.identity, { deployment = local.deployment })

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}
