{{- if .Values.host }}
{{- range list "stable" "canary" }}
apiVersion: v1
kind: Service
metadata:
  name: shop-{{ . }}
spec:
  selector:
    app: shop
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
{{- end }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs:
    - name: sandbox
      namespace: default
  hostnames:
    - {{ .Values.host }}
  rules:
    - backendRefs:
        - name: shop-stable
          port: 80
          weight: 100
        - name: shop-canary
          port: 80
          weight: 0
{{- end }}
