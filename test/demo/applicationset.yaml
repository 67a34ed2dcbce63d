# What the operator applies once. story.py fills in the variables.
apiVersion: v1
kind: Secret
metadata:
  name: charts
  labels:
    argocd.argoproj.io/secret-type: repository
stringData:
  type: helm
  url: $repository
  enableOCI: "true"
  insecureOCIForceHttp: "true"
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  annotations:
    argocd-image-updater.argoproj.io/chart-version: "^1.0"
spec:
  generators:
    - list:
        elements:
          - {wave: staging, host: ""}
          - {wave: production, host: "$host"}
  strategy:
    type: RollingSync
    onFailure: $on_failure
    rollingSync:
      steps:
        - matchExpressions: [{key: wave, operator: In, values: [staging]}]
          gates:
            - pause: $pause
            - plugin: $gate_plugin
        - matchExpressions: [{key: wave, operator: In, values: [production]}]
          maxUpdate: 1
  template:
    metadata:
      name: "shop-{{wave}}"
      labels:
        wave: "{{wave}}"
    spec:
      project: default
      source:
        repoURL: $repository
        chart: shop
        targetRevision: 1.0.0
        helm:
          valuesObject:
            wave: "{{wave}}"
            host: "{{host}}"
            prometheus: $prometheus
            stepPlugin: $step_plugin
      destination:
        server: https://kubernetes.default.svc
        namespace: "$namespace_prefix{{wave}}"
      syncPolicy:
        syncOptions: [CreateNamespace=true]
