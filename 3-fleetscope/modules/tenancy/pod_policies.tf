locals {
  only_jobs_message = "A team's namespace runs only Jobs, which Kueue counts against its quota. Use `batchyard submit`, or a Job, JobSet or CronJob with the label ${local.queue_label}."

  # Their pods would be refused anyway, but only an event would say so.
  only_jobs_policy = {
    rules = [
      { apiGroups = ["apps"], resources = ["daemonsets", "deployments", "replicasets", "statefulsets"], operations = ["CREATE"] },
      { apiGroups = [""], resources = ["replicationcontrollers"], operations = ["CREATE"] },
    ]
    conditions  = {}
    variables   = []
    validations = [{ expression = "false", message = local.only_jobs_message }]
  }

  pod_policy = {
    rules = [
      { apiGroups = [""], resources = ["pods"], operations = ["CREATE", "UPDATE", "DELETE"] },
      { apiGroups = [""], resources = ["pods/eviction"], operations = ["CREATE"] },
    ]
    conditions = {
      not-the-job-controller = "!(request.userInfo.username in ['system:serviceaccount:kube-system:job-controller', 'system:kube-controller-manager'])"
    }
    variables = [
      { name = "isEviction", expression = "request.kind.kind == 'Eviction'" },
      { name = "deletion", expression = "(variables.isEviction ? dyn(object).?deleteOptions : request.?options).orValue({})" },
    ]
    validations = [
      {
        expression = "request.operation != 'CREATE' || variables.isEviction"
        message    = local.only_jobs_message
      },
      {
        # The Job would disown the pod and start another, and the first would run on uncounted.
        expression = <<-CEL
          request.operation != 'UPDATE' || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') || (
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
            object.spec.?tolerations == oldObject.spec.?tolerations)
        CEL
        message    = "A pod's labels, owner and tolerations tie it to its Job and its flavor, and cannot be changed. Use an annotation."
      },
      {
        expression = "variables.deletion.?gracePeriodSeconds.orValue(0) <= ${local.longest_grace_seconds}"
        message    = "A pod that is being stopped counts against no quota. Give it a grace period of ${local.longest_grace_seconds} seconds or less."
      },
    ]
  }
}
