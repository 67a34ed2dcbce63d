"""Manifests that many tests need."""


def rollout(name="web", *, steps=(), image="web:1", replicas=2, pod=None, canary=None, **spec):
    """Returns a canary Rollout. pod holds sandbox annotations: {"error-rate": 0.5}."""
    annotations = {f"sandbox.sluice.dev/{key}": str(value) for key, value in (pod or {}).items()}
    metadata = {"labels": {"app": name}, **({"annotations": annotations} if pod else {})}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Rollout",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": metadata,
                "spec": {"containers": [{"name": "main", "image": image}]},
            },
            "strategy": {"canary": {**({"steps": list(steps)} if steps else {}), **(canary or {})}},
            **spec,
        },
    }


def secret(name, kind=None, **keys):
    """kind is its Argo CD secret-type, such as "repository"."""
    labels = {"argocd.argoproj.io/secret-type": kind} if kind else {}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys}
