terraform {
  required_version = ">= 1.9"

  # `batchyard local up` puts the state in BATCHYARD_HOME, beside the cluster that it describes.
  backend "local" {}

  required_providers {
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

provider "kubernetes" {
  config_path = var.contract.kubeconfig
}

provider "kubectl" {
  config_path       = var.contract.kubeconfig
  load_config_file  = true
  apply_retry_count = 5
}
