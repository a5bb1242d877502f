resource "google_project_iam_member" "role" {
  for_each = merge([
    for label, holder in var.holders : {
      for role in distinct(holder.roles) : "${label} ${role}" => { member = holder.member, role = role }
    }
  ]...)

  project = var.project_id
  role    = each.value.role
  member  = each.value.member
}

# Without the condition, the holder could make itself owner.
resource "google_project_iam_member" "delegation" {
  for_each = { for label, holder in var.holders : label => holder if length(holder.may_grant) > 0 }

  project = var.project_id
  role    = "roles/resourcemanager.projectIamAdmin"
  member  = each.value.member

  condition {
    title      = "Listed roles only"
    expression = "api.getAttribute('iam.googleapis.com/modifiedGrantsByRole', []).hasOnly(${jsonencode(each.value.may_grant)})"
  }
}
