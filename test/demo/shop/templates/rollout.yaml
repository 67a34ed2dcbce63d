apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
        version: {{ .Chart.AppVersion | quote }}
      annotations:
        sandbox.sluice.dev/error-rate: {{ dig .Chart.AppVersion .Values.wave 0 .Values.errorRates | quote }}
    spec:
      containers:
        - name: shop
          image: example.com/shop:{{ .Chart.AppVersion }}
  strategy:
    canary:
      steps:
        - setWeight: 25
        - plugin: {{ toJson .Values.stepPlugin }}
        - analysis:
            templates:
              - templateName: error-rate
            args:
              - name: canary
                valueFrom:
                  podTemplateHashValue: Latest
