locals {
  identity = yamldecode(file("${path.module}/identity.yaml"))
  metadata = local.identity.account.metadata
  labels   = { "app.kubernetes.io/name" = local.metadata.name }
  size     = { cpu = "100m", memory = "256Mi" }

  scripts = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = local.metadata
    data       = { for name in fileset(path.module, "*.py") : name => file("${path.module}/${name}") }
  }

  deployment = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = local.metadata
    spec = {
      selector = { matchLabels = local.labels }
      template = {
        # So that a new script restarts the pod.
        metadata = { labels = local.labels, annotations = { "batchyard/scripts" = sha256(jsonencode(local.scripts.data)) } }
        spec = {
          serviceAccountName = local.metadata.name
          securityContext    = { runAsNonRoot = true, runAsUser = 10001, seccompProfile = { type = "RuntimeDefault" } }
          volumes            = [{ name = "scripts", configMap = { name = local.metadata.name } }]
          containers = [{
            name         = "main"
            image        = var.image
            command      = ["python3", "/scripts/start_reporter.py", "--timeout=${var.timeout}"]
            volumeMounts = [{ name = "scripts", mountPath = "/scripts" }]
            resources    = { requests = local.size, limits = { memory = local.size.memory } }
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
  for_each = merge(local.identity, { scripts = local.scripts, deployment = local.deployment })

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}
