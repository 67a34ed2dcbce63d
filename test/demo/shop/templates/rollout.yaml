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
      {{- if .Values.host }}
      stableService: shop-stable
      canaryService: shop-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: shop
      # Pods outlive their traffic by this long. The default, 30, would slow the demo down.
      scaleDownDelaySeconds: 8
      abortScaleDownDelaySeconds: 8
      {{- end }}
      steps:
        {{- if .Values.host }}
        - setWeight: 10
        - pause: {}
        {{- else }}
        - setWeight: 25
        {{- end }}
        - plugin: {{ toJson .Values.stepPlugin }}
        - analysis:
            templates:
              - templateName: error-rate
            args:
              - name: canary
                valueFrom:
                  podTemplateHashValue: Latest
