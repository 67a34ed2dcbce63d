apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appprojects.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: AppProject
    listKind: AppProjectList
    plural: appprojects
    singular: appproject
    shortNames: [appproj, appprojs]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Description, type: string, jsonPath: .spec.description}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What a group of Applications may deploy, from where, to where and when.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                description: {type: string}
                sourceRepos:
                  description: Patterns for the repoURLs that are allowed; one that begins with ! denies.
                  type: array
                  items: {type: string}
                sourceNamespaces:
                  description: Where its Applications may be, besides Sluice's home namespace.
                  type: array
                  items: {type: string}
                destinations:
                  description: Patterns for a cluster (server or name) and a namespace; ! denies.
                  type: array
                  items: &entry {type: object, x-kubernetes-preserve-unknown-fields: true}
                permitOnlyProjectScopedClusters:
                  description: Allows only clusters whose Secret names this project.
                  type: boolean
                clusterResourceWhitelist:
                  description: The cluster-scoped objects (group, kind, name) that are allowed; none by default.
                  type: array
                  items: *entry
                clusterResourceBlacklist:
                  description: Cluster-scoped objects that are denied all the same.
                  type: array
                  items: *entry
                namespaceResourceWhitelist:
                  description: The namespaced kinds (group, kind) that are allowed; all by default.
                  type: array
                  items: *entry
                namespaceResourceBlacklist:
                  description: Namespaced kinds that are denied all the same.
                  type: array
                  items: *entry
                syncWindows:
                  description: Times (schedule, duration, timeZone) at which syncs are allowed or denied.
                  type: array
                  items: *entry
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
