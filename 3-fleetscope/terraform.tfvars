# Each team, and the Google group whose members administer its namespace.
# One new line adds a team.
namespace_ids = {
  hpc-team-a = "hpc-team-a@example.com"
  hpc-team-b = "hpc-team-b@example.com"
}

# People and service accounts who administer a team's namespace without being in its group.
additional_namespace_identities = {
  # hpc-team-b = ["notebook@my-project.iam.gserviceaccount.com"]
}

# What each team is guaranteed, by flavor. A team may also borrow what the others leave idle,
# and a team that is not listed here only borrows.
quotas = {
  hpc-team-a = {
    on-demand = { cpu = 4, memory = "16Gi" }
    t4        = { "nvidia.com/gpu" = 2 }
  }
  hpc-team-b = {
    on-demand = { cpu = 8, memory = "32Gi" }
  }
}

# For the cloud only. docs/cloud-settings.md lists every key.
# gke = { mirror_kueue = true }
