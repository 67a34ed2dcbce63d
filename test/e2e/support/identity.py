"""Who the controller is to the API server."""

SERVICE_ACCOUNT = "sluice"


def grant(kube):
    """Makes the controller's ServiceAccount in kube's namespace. Returns its user name."""
    subject = {"kind": "ServiceAccount", "name": SERVICE_ACCOUNT, "namespace": kube.namespace}
    kube.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": SERVICE_ACCOUNT}}
    )
    kube.apply(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": f"sluice-{kube.namespace}"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [subject],
        }
    )
    return f"system:serviceaccount:{kube.namespace}:{SERVICE_ACCOUNT}"
