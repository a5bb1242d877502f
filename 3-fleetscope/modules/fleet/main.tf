resource "google_gke_hub_scope" "team" {
  for_each = var.teams

  project  = var.cluster.project_id
  scope_id = each.value.namespace
}

resource "google_gke_hub_namespace" "team" {
  for_each = var.teams

  project            = var.cluster.project_id
  scope              = google_gke_hub_scope.team[each.key].name
  scope_id           = google_gke_hub_scope.team[each.key].scope_id
  scope_namespace_id = each.value.namespace
}

resource "google_gke_hub_membership_binding" "team" {
  for_each = var.teams

  project               = var.cluster.project_id
  location              = var.cluster.location
  membership_id         = var.cluster.name
  membership_binding_id = each.value.namespace
  scope                 = google_gke_hub_scope.team[each.key].name
}
