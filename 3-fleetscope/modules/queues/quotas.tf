locals {
  count_form = { pattern = "^[0-9]{1,9}$", example = "a whole number, such as 2" }
  bytes_form = {
    pattern = "^(0|[0-9]{1,6}(\\.[0-9]+)?[MGT]i?)$"
    example = "a number and one of the units Mi, Gi or Ti, such as \"16Gi\""
  }
  amount_forms = {
    cpu               = { pattern = "^[0-9]{1,9}(\\.[0-9]{1,3}|m)?$", example = "a number of cores, such as 4 or \"500m\"" }
    memory            = local.bytes_form
    ephemeral-storage = local.bytes_form
  }

  # Autopilot adds a disk request to every pod, and Kueue admits nothing that has no quota.
  default_disk_quota = { ephemeral-storage = "1Ti" }

  nominal_quotas = {
    for team in var.teams : team => {
      for name, flavor in local.flavors : name => merge(
        { for resource in flavor.resources : resource => "0" },
        name == local.compute_flavor && contains(keys(var.quotas), team) ? local.default_disk_quota : {},
        lookup(lookup(var.quotas, team, {}), name, {}),
      )
    }
  }
}
