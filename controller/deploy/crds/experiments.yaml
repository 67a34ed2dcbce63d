apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: experiments.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: Experiment
    listKind: ExperimentList
    plural: experiments
    singular: experiment
    shortNames: [exp]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      # There is no status subresource, as Argo's clients expect.
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: Pods that run for a time, with analyses beside them.
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                templates:
                  description: What to run. Each becomes a ReplicaSet named EXPERIMENT-TEMPLATE.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name]
                    properties:
                      name: {type: string}
                      replicas:
                        description: How many pods; 1 by default.
                        type: integer
                      minReadySeconds:
                        description: How long a pod must be ready before it counts as available.
                        type: integer
                      selector:
                        description: A label selector that matches the template's labels.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      template:
                        description: The pod template. It cannot change once its pods run.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      service:
                        description: Gives the pods a Service with their ports, named as the ReplicaSet unless it has a name.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name: {type: string}
                duration:
                  description: How long the pods run once all are available, such as 20m. Without it, until the required analyses end or it is terminated.
                  type: string
                progressDeadlineSeconds:
                  description: How long a template may come no nearer to being available; 600 by default.
                  type: integer
                scaleDownDelaySeconds:
                  description: How long Services and pods outlive the end, and their traffic; 30 by default.
                  type: integer
                terminate:
                  description: Set it to end the Experiment now.
                  type: boolean
                analyses:
                  description: AnalysisRuns to start once all pods are available. One that ends badly ends the Experiment.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name, templateName]
                    properties:
                      name: {type: string}
                      templateName: {type: string}
                      clusterScope:
                        description: Whether templateName names a ClusterAnalysisTemplate.
                        type: boolean
                      requiredForCompletion:
                        description: The Experiment ends when all such analyses have passed, whatever its duration.
                        type: boolean
                      args:
                        description: A value may hold {{templates.NAME.podTemplateHash}}, {{templates.NAME.replicaset.name}}, {{experiment.availableAt}} and {{experiment.finishedAt}}.
                        type: array
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                dryRun:
                  description: Metrics that are measured but cannot fail their run; metricName is a regular expression.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                measurementRetention:
                  description: How many measurements to keep (limit) of the metrics that metricName matches.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                analysisRunMetadata:
                  description: Labels and annotations for the AnalysisRuns.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase:
                  description: Pending, Running, Successful, Failed, Inconclusive or Error.
                  type: string
                message:
                  description: What the Experiment waits for, or why it ended.
                  type: string
                availableAt:
                  description: When all pods were available and had their traffic. The duration counts from here.
                  type: string
