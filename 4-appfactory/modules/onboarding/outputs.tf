output "contracts" {
  description = "URL to the contract that is published there, one for each team."
  value       = module.publish.contracts
}
