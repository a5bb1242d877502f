output "examples" {
  description = "A sentence for each example value that is still there."
  value       = local.unfilled.example

  precondition {
    condition     = length(local.problems) == 0
    error_message = join("\n", local.problems)
  }
}
