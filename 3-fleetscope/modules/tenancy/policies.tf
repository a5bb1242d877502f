# The API server itself enforces these, so they hold while Kueue is down and need no webhook.
locals {
  policies = {
    new-jobs      = local.new_job_policy
    jobs          = local.job_policy
    job-changes   = local.job_change_policy
    job-deletions = local.job_deletion_policy
    job-sets      = local.job_set_policy
    only-jobs     = local.only_jobs_policy
    pods          = local.pod_policy
    network       = local.network_policy_policy
    claims        = local.claims_policy
    services      = local.services_policy
  }

  longest_grace_seconds = module.queues.longest_grace_seconds

  # Those who can admit a Workload: Kueue, and the cluster's administrators.
  is_kueue = "authorizer.group('kueue.x-k8s.io').resource('workloads').subresource('status').check('patch').allowed()"

  is_job_set_controller = "authorizer.group('jobset.x-k8s.io').resource('jobsets').subresource('status').check('update').allowed()"

  is_system_controller = "(request.userInfo.username.startsWith('system:serviceaccount:kube-system:') || request.userInfo.username == 'system:kube-controller-manager')"

  # The cluster's administrators, and the controller that empties a namespace.
  is_platform = "authorizer.group('').resource('namespaces').check('delete').allowed()"

  network_policy_policy = {
    rules      = [{ apiGroups = ["networking.k8s.io"], resources = ["networkpolicies"], operations = ["CREATE", "UPDATE", "DELETE"] }]
    conditions = {}
    variables  = []
    validations = [{
      expression = local.is_platform
      message    = "The platform owns the network policies of a team's namespace. Ask for a change in 3-fleetscope."
    }]
  }

  services_policy = {
    rules      = [{ apiGroups = [""], resources = ["services"], operations = ["CREATE", "UPDATE"] }]
    conditions = {}
    variables  = []
    validations = [{
      expression = "object.spec.?externalIPs.orValue([]).all(it, oldObject != null && it in oldObject.spec.?externalIPs.orValue([]))"
      message    = "A Service's externalIPs would take other teams' traffic to those addresses. Leave them out."
    }]
  }
}

resource "kubectl_manifest" "policy" {
  for_each = local.policies

  yaml_body = yamlencode({
    apiVersion = "admissionregistration.k8s.io/v1"
    kind       = "ValidatingAdmissionPolicy"
    metadata   = { name = "batchyard-${each.key}" }
    spec = merge(
      {
        failurePolicy = "Fail"
        matchConstraints = {
          namespaceSelector = { matchExpressions = [{ key = "batchyard/team", operator = "Exists" }] }
          resourceRules     = [for rule in each.value.rules : merge(rule, { apiVersions = ["*"] })]
        }
        validations = [for validation in each.value.validations : merge(validation, { reason = "Forbidden" })]
      },
      {
        for field, value in {
          matchConditions = [for name, expression in each.value.conditions : { name = name, expression = expression }]
          variables       = each.value.variables
        } : field => value if length(value) > 0
      },
    )
  })
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"
}

resource "kubectl_manifest" "policy_binding" {
  for_each = local.policies

  yaml_body = yamlencode({
    apiVersion = "admissionregistration.k8s.io/v1"
    kind       = "ValidatingAdmissionPolicyBinding"
    metadata   = { name = "batchyard-${each.key}" }
    spec       = { policyName = "batchyard-${each.key}", validationActions = ["Deny"] }
  })
  server_side_apply = true
  force_conflicts   = true
  field_manager     = "terraform"

  depends_on = [kubectl_manifest.policy]
}
