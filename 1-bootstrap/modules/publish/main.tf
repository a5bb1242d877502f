locals {
  contracts = { for url, content in var.contracts : url => merge(content, { format_version = 1 }) }
}

resource "google_storage_bucket_object" "contract" {
  for_each = { for url in keys(var.contracts) : url => regex("^gs://([^/]+)/(.+)$", url) }

  bucket       = each.value[0]
  name         = each.value[1]
  content      = jsonencode(local.contracts[each.key])
  content_type = "application/json"
}
