# A cluster may upgrade by itself, so only the cluster knows its version.
data "kubernetes_server_version" "this" {
  count = var.offline ? 0 : 1
}
