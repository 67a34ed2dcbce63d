# Prepares the controller's pod for plugins that run as sidecars. Kubernetes would give the token to
# every container, so it is mounted here in the controller's alone. The volume `plugin-sockets` is
# for the sidecars to mount. sample-plugins/python-sidecar is an overlay that uses this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: sluice}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: sluice}
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            containers:
              - name: controller
                volumeMounts:
                  - name: token
                    mountPath: /var/run/secrets/kubernetes.io/serviceaccount
                    readOnly: true
                  - {name: plugin-sockets, mountPath: /run/plugins}
            volumes:
              - {name: plugin-sockets, emptyDir: {}}
              - name: token
                projected:
                  sources:
                    - serviceAccountToken: {path: token, expirationSeconds: 3600}
                    - configMap:
                        name: kube-root-ca.crt
                        items: [{key: ca.crt, path: ca.crt}]
                    - downwardAPI:
                        items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
