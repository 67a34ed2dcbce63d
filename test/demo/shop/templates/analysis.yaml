{{- $canary := printf `{namespace=%q, rollouts_pod_template_hash="{{args.canary}}"}` .Release.Namespace -}}
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: canary
  metrics:
    - name: error-rate
      initialDelay: 2s
      interval: 1s
      count: 2
      successCondition: result[0] < 0.05
      provider:
        prometheus:
          address: {{ .Values.prometheus }}
          query: |
            round(
              sum(rate(http_errors_total{{ $canary }}[1m]))
                / sum(rate(http_requests_total{{ $canary }}[1m])),
              0.01)
