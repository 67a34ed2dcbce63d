# For plugins that read the cluster with the controller's identity, as many that were written for
# Argo Rollouts do. Argo's controller may `get` these kinds, and Sluice itself has no need to.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-plugins
rules:
  - apiGroups: [""]
    resources: [configmaps, services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [replicasets, deployments]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [rollouts, analysisruns, analysistemplates, clusteranalysistemplates]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-home-plugins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-plugins}
subjects:
  - kind: ServiceAccount
    name: sluice
    namespace: sluice
