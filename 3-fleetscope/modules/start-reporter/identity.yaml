# Who start_reporter.py is, and what it may do. The local platform applies these too.
account:
  apiVersion: v1
  kind: ServiceAccount
  metadata: { name: batchyard-start-reporter, namespace: kueue-system }
role:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: { name: batchyard-start-reporter }
  rules:
    - { apiGroups: [""], resources: [pods], verbs: [list] }
    - { apiGroups: [batch], resources: [jobs], verbs: [get, list, patch] }
    - { apiGroups: [batch], resources: [jobs/status], verbs: [patch] }
    - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, patch] }
    - { apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [patch] }
    - { apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list] }
    - { apiGroups: [kueue.x-k8s.io], resources: [workloads/status], verbs: [patch] }
binding:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: batchyard-start-reporter }
  roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: batchyard-start-reporter }
  subjects:
    - { kind: ServiceAccount, name: batchyard-start-reporter, namespace: kueue-system }
