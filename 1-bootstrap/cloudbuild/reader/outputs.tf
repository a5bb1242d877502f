output "missing" {
  description = "The URLs at which there is no object."
  value       = join(" ", local.missing)
}

output "tfvars" {
  description = "The content of contract.auto.tfvars.json."
  value = jsonencode({
    contract = merge(merge(local.contracts...), { format_version = max(0, local.contracts[*].format_version...) })
  })
}
