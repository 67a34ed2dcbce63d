apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    singular: application
    shortNames: [app, apps]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      # As in Argo CD, status is no subresource: one write ends an operation and records its result.
      additionalPrinterColumns:
        - {name: Sync, type: string, jsonPath: .status.sync.status}
        - {name: Health, type: string, jsonPath: .status.health.status}
        - {name: Operation, type: string, jsonPath: .status.operationState.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Revision, type: string, priority: 1, jsonPath: .status.sync.revision}
        - {name: Project, type: string, priority: 1, jsonPath: .spec.project}
        - {name: Message, type: string, priority: 1, jsonPath: .status.health.message}
      schema:
        openAPIV3Schema:
          description: Manifests from a chart or a Git repository, kept applied to a cluster.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [destination]
              properties:
                project:
                  description: The AppProject whose rules apply; `default` unless it is given.
                  type: string
                source: &source
                  description: Where the manifests come from.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [repoURL]
                  properties:
                    repoURL:
                      description: A Git or Helm repository, HOST/PATH of an OCI registry, or oci://HOST/PATH/CHART.
                      type: string
                    targetRevision:
                      description: A version, range, digest, branch, tag or commit.
                      type: string
                    chart:
                      description: The chart's name in a Helm repository or under HOST/PATH.
                      type: string
                    path:
                      description: A folder of a Git repository.
                      type: string
                    ref:
                      description: Lets the other sources name this one's files as $REF/PATH.
                      type: string
                    helm:
                      description: Values and flags for `helm template`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    kustomize:
                      description: Changes to the kustomization, made before it is built.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    directory:
                      description: Which files of plain YAML to read (recurse, include, exclude).
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                sources:
                  description: Several sources, instead of `source`.
                  type: array
                  items: *source
                destination:
                  description: A cluster, by server or by name, and the namespace of objects that name none.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    server: {type: string}
                    name: {type: string}
                    namespace: {type: string}
                syncPolicy:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    automated:
                      description: Syncs each new revision without being asked.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        enabled: {type: boolean, description: False turns it off.}
                        prune: {type: boolean, description: Deletes what has left the source.}
                        selfHeal: {type: boolean, description: Undoes changes made in the cluster.}
                        allowEmpty: {type: boolean, description: Lets a source with no objects prune all.}
                    syncOptions:
                      description: Options such as CreateNamespace=true.
                      type: array
                      items: {type: string}
                    retry:
                      description: How often (limit) and how soon (backoff) a failed sync is tried again.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    managedNamespaceMetadata:
                      description: Labels and annotations for the namespace, with CreateNamespace=true.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                ignoreDifferences:
                  description: Fields (jsonPointers, jqPathExpressions) of some objects that are never drift.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                revisionHistoryLimit:
                  description: How many syncs status.history keeps; 10 by default.
                  type: integer
            operation:
              description: A request to sync. It is removed when status.operationState has its result.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Whether the destination matches the source, its health, and the last sync.
              type: object
              x-kubernetes-preserve-unknown-fields: true
