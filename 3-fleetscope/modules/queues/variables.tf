variable "env" {
  description = "The environment that the cluster serves."
  type        = string
  nullable    = false

  validation {
    condition     = contains(["development", "nonproduction", "production"], var.env)
    error_message = "The environment ${jsonencode(var.env)} is unknown. Use development, nonproduction or production."
  }
}

variable "teams" {
  description = "The names of the teams."
  type        = set(string)
  nullable    = false

  validation {
    # 49 characters leave room for "-nonproduction" in a namespace's 63.
    condition = alltrue([for team in var.teams : can(regex("^[a-z]([a-z0-9-]{0,47}[a-z0-9])?$", team))])
    error_message = format(
      "namespace_ids has team names that cannot name a namespace: %s. Use at most 49 lowercase letters, digits and inner hyphens, starting with a letter.",
      jsonencode([for team in var.teams : team if !can(regex("^[a-z]([a-z0-9-]{0,47}[a-z0-9])?$", team))]),
    )
  }
}

variable "quotas" {
  description = "Team to flavor to resource to the amount that the team is guaranteed."
  type        = map(map(map(string)))
  default     = {}
  nullable    = false

  validation {
    condition = length(setsubtract(keys(var.quotas), var.teams)) == 0
    error_message = format(
      "quotas names teams that are not in namespace_ids: %s. Add them there, or correct the names.",
      jsonencode(setsubtract(keys(var.quotas), var.teams)),
    )
  }

  validation {
    condition = length(setsubtract(flatten([for quota in var.quotas : keys(quota)]), keys(local.known_flavors))) == 0
    error_message = format(
      "quotas names unknown flavors: %s. Use one of: %s.",
      jsonencode(setsubtract(flatten([for quota in var.quotas : keys(quota)]), keys(local.known_flavors))),
      join(", ", keys(local.known_flavors)),
    )
  }

  validation {
    condition = alltrue(flatten([
      for quota in var.quotas : [
        for flavor, amounts in quota : length(setsubtract(keys(amounts), local.known_flavors[flavor].resources)) == 0
        if contains(keys(local.known_flavors), flavor)
      ]
    ]))
    error_message = join(" ", flatten([
      for team, quota in var.quotas : [
        for flavor, amounts in quota : [
          for resource in setsubtract(keys(amounts), local.known_flavors[flavor].resources) :
          "quotas.${team}.${flavor} has no resource ${jsonencode(resource)}. Use one of: ${join(", ", local.known_flavors[flavor].resources)}."
        ] if contains(keys(local.known_flavors), flavor)
      ]
    ]))
  }

  validation {
    condition = alltrue(flatten([
      for quota in var.quotas : [
        for amounts in quota : [
          for resource, amount in amounts : can(regex(lookup(local.amount_forms, resource, local.count_form).pattern, amount))
        ]
      ]
    ]))
    error_message = join(" ", flatten([
      for team, quota in var.quotas : [
        for flavor, amounts in quota : [
          for resource, amount in amounts :
          "quotas.${team}.${flavor}.${resource} is ${jsonencode(amount)}. Use ${lookup(local.amount_forms, resource, local.count_form).example}."
          if !can(regex(lookup(local.amount_forms, resource, local.count_form).pattern, amount))
        ]
      ]
    ]))
  }
}
