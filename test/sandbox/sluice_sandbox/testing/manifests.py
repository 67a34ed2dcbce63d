"""Manifests that many tests need."""

from collections.abc import Iterable
from typing import Any

from ..kube import Object
from ..kubelet.behaviour import PREFIX


def plugin_step(name: str, config: Object | None = None) -> Object:
    """Returns a canary's step, or a wave's gate, that runs a plugin."""
    return {"plugin": {"name": name, **({} if config is None else {"config": config})}}


def plugin_metric(plugin: str, config: Object | None = None, **fields: Any) -> Object:
    """Returns a metric that a plugin measures. fields are Argo's, such as successCondition."""
    return {"name": "metric", "provider": {"plugin": {plugin: config or {}}}, **fields}


def pod_annotations(pod: Object | None, instead_of: Iterable[str] = ()) -> Object:
    """Returns the annotations that make a simulated pod behave so.

    Any other such annotation among the keys `instead_of` is None, which a merge patch removes.
    """
    removed = {key: None for key in instead_of if key.startswith(PREFIX)}
    texts = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in (pod or {}).items()}
    return {**removed, **{PREFIX + key: text for key, text in texts.items()}}


def rollout(
    name: str = "web",
    *,
    steps: Iterable[Object] = (),
    image: str = "web:1",
    replicas: int = 2,
    pod: Object | None = None,
    canary: Object | None = None,
    blue_green: Object | None = None,
    **spec: Any,
) -> Object:
    """Returns a Rollout: a canary, unless blue_green has the fields of that strategy.

    pod holds sandbox annotations: {"error-rate": 0.5}.
    """
    canary = {**({"steps": list(steps)} if steps else {}), **(canary or {})}
    metadata = {"labels": {"app": name}, **({"annotations": pod_annotations(pod)} if pod else {})}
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
            "strategy": {"canary": canary} if blue_green is None else {"blueGreen": blue_green},
            **spec,
        },
    }


def secret(name: str, kind: str | None = None, **keys: str) -> Object:
    """kind is its Argo CD secret-type, such as "repository"."""
    labels = {"argocd.argoproj.io/secret-type": kind} if kind else {}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys}
