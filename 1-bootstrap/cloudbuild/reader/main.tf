terraform {
  required_version = ">= 1.10"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
  }
}

provider "google" {}

locals {
  urls    = split(" ", var.urls)
  objects = { for url in local.urls : url => regex("^gs://(?P<bucket>[^/]+)/(?P<name>.+)$", url) }
  missing = [
    for url, object in local.objects : url
    if !contains(try(data.google_storage_bucket_objects.found[url].bucket_objects[*].name, []), object.name)
  ]
  contracts = [
    for url in local.urls : jsondecode(data.google_storage_bucket_object_content.contract[url].content)
    if var.download && length(local.missing) == 0
  ]
}

data "google_storage_bucket_objects" "found" {
  for_each = local.objects

  bucket = each.value.bucket
  prefix = each.value.name
}

data "google_storage_bucket_object_content" "contract" {
  for_each = { for url, object in local.objects : url => object if var.download && length(local.missing) == 0 }

  bucket = each.value.bucket
  name   = each.value.name
}
