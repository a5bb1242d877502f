locals {
  members = {
    for label, holder in var.holders :
    label => "${holder.is_group ? "group" : endswith(holder.email, ".gserviceaccount.com") ? "serviceAccount" : "user"}:${holder.email}"
  }

  # gatewayReader cannot POST, and so cannot submit a Job.
  gateway_roles = {
    ADMIN = "roles/gkehub.scopeEditorProjectLevel"
    EDIT  = "roles/gkehub.scopeEditorProjectLevel"
    VIEW  = "roles/gkehub.scopeViewerProjectLevel"
  }
}

resource "google_gke_hub_scope_rbac_role_binding" "this" {
  for_each = var.holders

  project                    = var.project_id
  scope_id                   = each.value.scope
  scope_rbac_role_binding_id = "${lower(each.value.role)}-${substr(sha256(local.members[each.key]), 0, 16)}"
  group                      = each.value.is_group ? each.value.email : null
  user                       = each.value.is_group ? null : each.value.email

  role {
    predefined_role = each.value.role
  }
}

# Not scopeEditor or scopeAdmin: with those a team could add any namespace to its scope, and administer it.
resource "google_gke_hub_scope_iam_member" "viewer" {
  for_each = var.holders

  project  = var.project_id
  scope_id = each.value.scope
  role     = "roles/gkehub.scopeViewer"
  member   = local.members[each.key]
}

# One grant for someone in two teams, so that leaving one team does not take the gateway from the other.
resource "google_project_iam_member" "gateway" {
  for_each = toset([for label, holder in var.holders : "${local.gateway_roles[holder.role]} ${local.members[label]}"])

  project = var.project_id
  role    = split(" ", each.key)[0]
  member  = split(" ", each.key)[1]
}
