resource "helm_release" "jobset" {
  name             = "jobset"
  namespace        = "jobset-system"
  create_namespace = true
  chart            = var.offline ? "${path.module}/../kueue/offline-chart" : var.release.chart
  version          = var.offline ? null : var.release.version
  max_history      = 5
  upgrade_install  = !var.offline
  timeout          = 900

  values = [yamlencode({
    image = { repository = var.release.image, tag = "v${var.release.version}", pullPolicy = "IfNotPresent" }
  })]
}
