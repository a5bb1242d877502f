terraform {
  required_version = ">= 1.10"

  # batchyard and the pipeline name the bucket in backend_override.tf.json.
  backend "gcs" {}

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "3.1.0"
    }
  }
}

provider "google" {}

# Ephemeral, so that the token is in no state or plan that the read-only identity can read.
ephemeral "google_client_config" "caller" {}

provider "kubernetes" {
  host  = var.contract.cluster.endpoint
  token = ephemeral.google_client_config.caller.access_token
}
