terraform {
  required_version = ">= 1.10"

  # batchyard and the pipeline name the bucket in backend_override.tf.json.
  backend "gcs" {}

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
    helm = {
      source  = "hashicorp/helm"
      version = "3.1.2"
    }
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "3.1.0"
    }
    kubectl = {
      source  = "alekc/kubectl"
      version = "2.1.3"
    }
  }
}

provider "google" {}

# Ephemeral, so that the token is in no state or plan that the read-only identity can read.
ephemeral "google_client_config" "caller" {}

provider "kubernetes" {
  host  = var.contract.cluster.endpoint
  token = ephemeral.google_client_config.caller.access_token
  # The fleet and Autopilot put their own on the namespaces.
  ignore_labels      = ["gke\\.io/"]
  ignore_annotations = ["gke\\.io/"]
}

provider "kubectl" {
  host             = var.contract.cluster.endpoint
  token            = ephemeral.google_client_config.caller.access_token
  load_config_file = false
  # Kueue's webhook refuses connections for a while after its Deployment is available.
  apply_retry_count = 15
}

provider "helm" {
  # Releases are kept in Secrets by default, which the read-only identity may not read.
  helm_driver = "configmap"
  kubernetes = {
    host  = var.contract.cluster.endpoint
    token = ephemeral.google_client_config.caller.access_token
  }
}
