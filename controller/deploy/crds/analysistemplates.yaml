apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: analysistemplates.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: AnalysisTemplate
    listKind: AnalysisTemplateList
    plural: analysistemplates
    singular: analysistemplate
    shortNames: [at]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Metrics from which canary steps and wave gates make AnalysisRuns.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                metrics:
                  description: What to measure, how often, and how to judge it. Any string may hold {{args.NAME}}.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name, provider]
                    properties:
                      name: {type: string}
                      provider:
                        description: One of job, prometheus, web, plugin.NAME or the NAME of a metric plugin.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      count:
                        description: How many measurements to take. Without it, one, or no end with an interval.
                        x-kubernetes-int-or-string: true
                      interval:
                        description: From the end of one measurement to the start of the next, such as 30s.
                        type: string
                      initialDelay:
                        description: From the start of the run to the first measurement.
                        type: string
                      successCondition:
                        description: An expression over `result` that is true of a good measurement.
                        type: string
                      failureCondition:
                        description: An expression over `result` that is true of a bad measurement.
                        type: string
                      failureLimit:
                        description: How many measurements may fail; 0 by default, -1 for any number.
                        x-kubernetes-int-or-string: true
                      inconclusiveLimit:
                        description: How many measurements may be inconclusive; 0 by default.
                        x-kubernetes-int-or-string: true
                      consecutiveErrorLimit:
                        description: How many errors may come in a row; 4 by default.
                        x-kubernetes-int-or-string: true
                      consecutiveSuccessLimit:
                        description: How many successes in a row make the metric Successful.
                        x-kubernetes-int-or-string: true
                args:
                  description: Values for {{args.NAME}}, given in place or read from a Secret.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name]
                    properties:
                      name: {type: string}
                      value: {type: string}
                      valueFrom: {type: object, x-kubernetes-preserve-unknown-fields: true}
                dryRun:
                  description: Metrics that are measured but cannot fail the run; metricName is a regular expression.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                measurementRetention:
                  description: How many measurements to keep (limit) of the metrics that metricName matches.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                templates:
                  description: Further templates to merge with this one, by templateName and clusterScope.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
