# A request of `sluice diff`, which the controller answers in its status. See docs/diff.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: diffs.sluice.dev
spec:
  group: sluice.dev
  scope: Namespaced
  names:
    kind: Diff
    listKind: DiffList
    plural: diffs
    singular: diff
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.kind}
        - {name: Object, type: string, jsonPath: .spec.name}
        - {name: To, type: string, jsonPath: .spec.to}
        - {name: Done, type: integer, jsonPath: .status.done}
        - {name: Total, type: integer, jsonPath: .status.total}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [kind, name]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: is immutable; create another Diff}
              properties:
                kind: {type: string, enum: [Application, ApplicationSet]}
                name: {type: string, minLength: 1, maxLength: 253}
                to:
                  description: VERSION or NAME=VERSION. Without it, the present release.
                  type: string
                  maxLength: 512
            status:
              type: object
              properties:
                observedAt:
                  description: When the controller last worked on it, until it has finished.
                  type: string
                done: {type: integer, description: Applications that have been compared.}
                total: {type: integer}
                finishedAt: {type: string}
                error: {type: string, description: Why there is no result.}
                result: {type: string, description: What `sluice diff -o json` prints.}
