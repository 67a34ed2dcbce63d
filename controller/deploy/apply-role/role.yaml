# Lets the controller apply any chart to this cluster, which makes whoever can write an Application
# a cluster administrator, within the limits of its AppProject. Leave it out where Sluice only runs
# Rollouts or deploys to other clusters, or narrow it to the kinds that your charts hold.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-apply
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete]
  # For charts that hold roles of their own
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [bind, escalate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-home-apply
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-apply}
subjects:
  - kind: ServiceAccount
    name: sluice
    namespace: sluice
