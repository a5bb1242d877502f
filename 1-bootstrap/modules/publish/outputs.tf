output "contracts" {
  description = "The URL of each contract, to what is published there."
  value       = local.contracts
}
