# Sends every Google API to four fixed addresses, which a network policy can then allow.
locals {
  google_apis_cidr = "199.36.153.8/30"
}

resource "google_dns_managed_zone" "google_apis" {
  project    = var.project_id
  name       = "${var.name}-google-apis"
  dns_name   = "googleapis.com."
  visibility = "private"

  private_visibility_config {
    networks {
      network_url = google_compute_network.this.id
    }
  }
}

resource "google_dns_record_set" "private" {
  project      = var.project_id
  managed_zone = google_dns_managed_zone.google_apis.name
  name         = "private.googleapis.com."
  type         = "A"
  ttl          = 300
  rrdatas      = [for host in range(4) : cidrhost(local.google_apis_cidr, host)]
}

resource "google_dns_record_set" "all" {
  project      = var.project_id
  managed_zone = google_dns_managed_zone.google_apis.name
  name         = "*.googleapis.com."
  type         = "CNAME"
  ttl          = 300
  rrdatas      = [google_dns_record_set.private.name]
}

# Artifact Registry too, from which jobs install their packages.
resource "google_dns_managed_zone" "artifact_registry" {
  project    = var.project_id
  name       = "${var.name}-artifact-registry"
  dns_name   = "pkg.dev."
  visibility = "private"

  private_visibility_config {
    networks {
      network_url = google_compute_network.this.id
    }
  }
}

resource "google_dns_record_set" "artifact_registry" {
  project      = var.project_id
  managed_zone = google_dns_managed_zone.artifact_registry.name
  name         = "*.pkg.dev."
  type         = "A"
  ttl          = 300
  rrdatas      = google_dns_record_set.private.rrdatas
}
