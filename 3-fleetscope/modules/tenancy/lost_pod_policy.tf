# Kubernetes marks a pod that it evicts, but not one that somebody deletes or kills. This marks
# those too, so that `submit --nodes` restarts its group without spending a retry.
locals {
  lost_pod_policy = {
    failurePolicy      = "Ignore"
    reinvocationPolicy = "Never"
    matchConstraints = {
      namespaceSelector = { matchExpressions = [{ key = "batchyard/team", operator = "Exists" }] }
      objectSelector    = { matchExpressions = [{ key = "jobset.sigs.k8s.io/jobset-uid", operator = "Exists" }] }
      resourceRules     = [{ apiGroups = [""], apiVersions = ["v1"], resources = ["pods/status"], operations = ["UPDATE"] }]
    }
    matchConditions = [{
      name = "is-lost"
      # A command that is killed every time would never end, so that holds for five restarts.
      expression = <<-CEL
        object.status.?phase.orValue('') == 'Failed' && oldObject.status.?phase.orValue('') != 'Failed' && (
          has(object.metadata.deletionTimestamp) || (
            int(object.metadata.labels['jobset.sigs.k8s.io/restart-attempt']) < 5 &&
            object.status.?containerStatuses.orValue([]).exists(it,
              it.state.?terminated.?exitCode.orValue(0) in [137, 143] && it.state.terminated.?reason.orValue('') != 'OOMKilled')))
      CEL
    }]
    mutations = [{
      patchType = "JSONPatch"
      jsonPatch = { expression = "[JSONPatch{op: 'add', path: '/status/conditions/-', value: {'type': 'batchyard/Lost', 'status': 'True'}}]" }
    }]
  }
}

resource "kubectl_manifest" "lost_pod_policy" {
  for_each = {
    for kind, spec in {
      MutatingAdmissionPolicy        = local.lost_pod_policy
      MutatingAdmissionPolicyBinding = { policyName = "batchyard-lost-pods" }
    } : kind => spec if var.mutating_policy_version != null
  }

  yaml_body = yamlencode({
    apiVersion = "admissionregistration.k8s.io/${var.mutating_policy_version}"
    kind       = each.key
    metadata   = { name = "batchyard-lost-pods" }
    spec       = each.value
  })
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}
