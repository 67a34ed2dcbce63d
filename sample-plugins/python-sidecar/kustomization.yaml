# Sluice, with a Python plugin in a container of its own that has no Kubernetes token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../controller/deploy]
components: [../../controller/deploy/sidecar]
configMapGenerator:
  - name: image-policy
    namespace: sluice
    files: [image_policy.py]
  - name: sluice-config
    namespace: sluice
    options: {disableNameSuffixHash: true}
    literals:
      - |
        stepPlugins=- name: example/image-policy
          location: unix:///run/plugins/image-policy.sock
patches:
  - target: {kind: Deployment, name: sluice}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: image-policy, configMap: {name: image-policy}}
      - op: add
        path: /spec/template/spec/containers/-
        value:
          name: image-policy
          image: sluice-python:0.1.0
          command: [python3, /srv/plugin/image_policy.py]
          env:
            - {name: SLUICE_PLUGIN_SOCKET, value: /run/plugins/image-policy.sock}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: image-policy, mountPath: /srv/plugin, readOnly: true}
            - {name: plugin-sockets, mountPath: /run/plugins}
