locals {
  # HCL has no recursion, so each line takes the children of the line before.
  depth1 = [for key, value in var.settings : { path = key, value = value, written = try(var.as_written[key], null) }]
  depth2 = flatten([for at in local.depth1 : try([for key, value in at.value : { path = "${at.path}.${key}", value = value, written = try(at.written[key], null) }], [])])
  depth3 = flatten([for at in local.depth2 : try([for key, value in at.value : { path = "${at.path}.${key}", value = value, written = try(at.written[key], null) }], [])])
  depth4 = flatten([for at in local.depth3 : try([for key, value in at.value : { path = "${at.path}.${key}", value = value, written = try(at.written[key], null) }], [])])
  depth5 = flatten([for at in local.depth4 : try([for key, value in at.value : { path = "${at.path}.${key}", value = value, written = try(at.written[key], null) }], [])])
  depth6 = flatten([for at in local.depth5 : try([for key, value in at.value : { path = "${at.path}.${key}", value = value, written = try(at.written[key], null) }], [])])
  places = flatten([local.depth1, local.depth2, local.depth3, local.depth4, local.depth5, local.depth6])

  misspelt = flatten([
    for at in local.places : [
      for key in try(setsubtract(keys(at.written), keys(at.value)), []) :
      "${at.path} has no key ${jsonencode(key)}. Use one of: ${join(", ", keys(at.value))}."
    ]
  ])

  patterns = {
    placeholder = "(?i:(replace|change)[-_ ]?(me|with)\\b|(replace|change)_(me|with)|\\byour[-_]|placeholder)|TODO|XXXX|[<>{}]"
    example     = "(^|[@./])example([./]|$)|/0{12}(/|$)|^0{6}-0{6}-0{6}$"
  }
  unfilled = {
    for kind, pattern in local.patterns : kind => [
      for at in local.places : "${at.path} is still the placeholder ${jsonencode(at.value)}. Put your own value there."
      if can(regex(pattern, at.value))
    ]
  }

  problems = distinct(concat(local.misspelt, local.unfilled.placeholder, var.allow_examples ? [] : local.unfilled.example))
}
