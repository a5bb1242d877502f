variable "cluster" {
  description = "The fleet's project, and the cluster's name and location in the fleet."
  type        = object({ project_id = string, name = string, location = string })
}

variable "teams" {
  description = "Team to its namespace, which also names its scope, its group, and its further administrators."
  type        = map(object({ namespace = string, group = string, identities = list(string) }))
}
