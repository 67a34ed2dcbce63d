# What the controller needs for everything but applying charts to this cluster: see apply-role/.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: sluice
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
rules:
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts/status]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [analysisruns, experiments]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [analysistemplates, clusteranalysistemplates]
    verbs: [list, watch]
  # Some clusters demand this of whoever names these as owners.
  - apiGroups: [argoproj.io]
    resources: [rollouts/finalizers, analysisruns/finalizers, experiments/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch, create, patch, delete]
  # workloadRef
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch]
  # A Rollout's Services get a selector. An Experiment makes its own.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, patch, delete]
  # The bundled routers' objects. Add the kinds of any other router that you install.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes, tcproutes, tlsroutes]
    verbs: [get, list, watch, patch]
  - apiGroups: [networking.istio.io]
    resources: [virtualservices, destinationrules]
    verbs: [get, list, watch, patch]
  - apiGroups: [traefik.io, traefik.containo.us]
    resources: [traefikservices]
    verbs: [get, list, watch, patch]
  # The router nginx makes canary Ingresses.
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, patch, delete]
  # Ephemeral metadata, draining, restarts, why pods are stuck, and Argo Rollouts' own
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # A secretKeyRef, by name. It cannot list Secrets outside its home.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # Only events say why a Job gets no pod, or a pod no volume.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
  # To stand aside while Argo Rollouts runs
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  # To see that the ApplicationSet CRD keeps gates, and when the Diff CRD arrives
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [applicationsets.argoproj.io]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-home-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice}
subjects:
  - kind: ServiceAccount
    name: sluice
    namespace: sluice
---
# Bound in the home namespace. Bind it too in each of --application-namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-applications
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [applicationsets/status]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [applicationsets/finalizers]
    verbs: [update]
  # Release snapshots
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, watch, create, delete]
  # The requests of `sluice diff`
  - apiGroups: [sluice.dev]
    resources: [diffs]
    verbs: [list, watch, delete]
  - apiGroups: [sluice.dev]
    resources: [diffs/status]
    verbs: [patch]
---
# For people and pipelines, and bound to nobody: all that `sluice diff` needs for the Applications
# and sets of a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-diff
rules:
  - apiGroups: [sluice.dev]
    resources: [diffs]
    verbs: [create, get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-applications
  namespace: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-applications}
subjects:
  - kind: ServiceAccount
    name: sluice
    namespace: sluice
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: sluice
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
  # Stored renders
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update, delete]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice}
subjects:
  - kind: ServiceAccount
    name: sluice
    namespace: sluice
