terraform {
  required_version = ">= 1.10"

  # batchyard and the pipeline name the bucket in backend_override.tf.json.
  backend "gcs" {}

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
  }
}

provider "google" {}
