namespace_ids = {
  hpc-team-a = "vision@acme.test"
  hpc-team-b = "quants@acme.test"
}

additional_namespace_identities = {
  hpc-team-b = ["on-call@acme.test", "scheduler@acme-reports.iam.gserviceaccount.com"]
}

gke = { mirror_kueue = true, google_api_cidrs = ["199.36.153.4/30"] }
