# modules/queues/flavors.tf says why flavors have labels that no node has.
locals {
  absent_value = module.queues.absent_value

  # Kueue copies a flavor's labels to the Job as it starts it. A JobSet copies them to its new Jobs.
  without_absent_labels = <<-CEL
    object.spec.template.spec.?nodeSelector.orValue({}).transformList(key, value, value == '${local.absent_value}',
      JSONPatch{op: 'remove', path: '/spec/template/spec/nodeSelector/' + jsonpatch.escapeKey(key)})
  CEL

  # An affinity for nodes without the Spot label, in words that the on-demand flavors match.
  required_affinity = "affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution"
  is_not_spot       = "it.key == '${local.spot_label}' && it.operator == 'DoesNotExist'"
  not_spot_as_not_in = [
    for change in [{ field = "values", value = "['true']" }, { field = "operator", value = "'NotIn'" }] : <<-CEL
      object.spec.template.spec.?${local.required_affinity}.?nodeSelectorTerms.orValue([]).transformList(i, term,
        oldObject == null && term.?matchExpressions.orValue([]).exists(it, ${local.is_not_spot}),
        JSONPatch{op: 'add', value: ${change.value}, path: '/spec/template/spec/${replace(local.required_affinity, ".?", "/")}/nodeSelectorTerms/' +
          string(i) + '/matchExpressions/' + string(term.matchExpressions.transformList(j, it, ${local.is_not_spot}, j)[0]) + '/${change.field}'})
    CEL
  ]

  selector_policy_metadata = { name = "batchyard-selectors" }
  selector_policy = {
    failurePolicy      = "Fail"
    reinvocationPolicy = "Never"
    matchConstraints = {
      # Also outside the teams' namespaces, as any queue may use the flavors.
      resourceRules = [{ apiGroups = ["batch"], apiVersions = ["v1"], resources = ["jobs"], operations = ["CREATE", "UPDATE"] }]
    }
    matchConditions = [{
      name       = "has-work"
      expression = <<-CEL
        (oldObject == null && object.spec.template.spec.?${local.required_affinity}.hasValue()) ||
        object.spec.template.spec.?nodeSelector.orValue({}).exists(key, value, value == '${local.absent_value}')
      CEL
    }]
    mutations = [
      for expression in concat([local.without_absent_labels], local.not_spot_as_not_in) :
      { patchType = "JSONPatch", jsonPatch = { expression = expression } }
    ]
  }
}

resource "kubectl_manifest" "selector_policy" {
  for_each = {
    for kind, spec in {
      MutatingAdmissionPolicy        = local.selector_policy
      MutatingAdmissionPolicyBinding = { policyName = local.selector_policy_metadata.name }
    } : kind => spec if var.mutating_policy_version != null
  }

  yaml_body = yamlencode({
    apiVersion = "admissionregistration.k8s.io/${var.mutating_policy_version}"
    kind       = each.key
    metadata   = local.selector_policy_metadata
    spec       = each.value
  })
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}

# The API server reads new policies once a second, and no flavor may have such a label before that.
resource "time_sleep" "selector_policy_holds" {
  count = var.mutating_policy_version == null ? 0 : 1

  create_duration = "2s"
  triggers        = { for kind, it in kubectl_manifest.selector_policy : kind => it.uid }
}

check "flavors_are_told_apart" {
  assert {
    condition     = var.mutating_policy_version != null || length(module.queues.absent_labels) == 0
    error_message = "On Kubernetes before 1.36, Kueue can count a job against ${join(" or ", keys(module.queues.absent_labels))} when the flavor that it asked for is full. Upgrade the cluster, and apply again."
  }
}
