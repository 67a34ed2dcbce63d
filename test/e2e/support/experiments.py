"""Experiments, and the canary steps that make them."""

from .waiting import wait_for

FINALIZER = "sluice.dev/experiment-traffic"


def template(name, image="web:1", ports=(9090,), **fields):
    container = {"name": "main", "image": image, "ports": [{"containerPort": p} for p in ports]}
    pods = {"metadata": {"labels": {"app": "try"}}, "spec": {"containers": [container]}}
    return {"name": name, "selector": {"matchLabels": {"app": "try"}}, "template": pods, **fields}


def experiment(*templates, name="try", **spec):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Experiment",
        "metadata": {"name": name},
        "spec": {"templates": list(templates), "scaleDownDelaySeconds": 0, **spec},
    }


def analysis(kube, metric, name="compare", args=None, **fields):
    """Makes an AnalysisTemplate of the metric, and returns the entry of `analyses` that runs it."""
    args = args or {}
    spec = {"args": [{"name": key} for key in args], "metrics": [metric]}
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
    kube.apply({**kind, "metadata": {"name": name}, "spec": spec})
    values = [{"name": key, "value": value} for key, value in args.items()]
    return {"name": name, "templateName": name, "args": values, **fields}


def web_metric(url, **fields):
    provider = {"web": {"url": url}}
    return {"name": "errors", "provider": provider, "successCondition": "result < 1", **fields}


def step(baseline=None, canary=None, **fields):
    """baseline and canary hold more fields of those two templates."""
    templates = [
        {"name": "baseline", "specRef": "stable", **(baseline or {})},
        {"name": "canary", "specRef": "canary", **(canary or {})},
    ]
    return {"experiment": {"templates": templates, **fields}}


def current(kube, phase="Running", other_than=None):
    """Returns the name of the Rollout's Experiment, once it is in that phase."""

    def found():
        name = kube.get("Rollout", "web")["status"]["canary"]["currentExperiment"]
        ready = name != other_than and kube.get("Experiment", name)["status"]["phase"] == phase
        return ready and name

    return wait_for(found, f"an Experiment that is {phase}")


def terminate(kube, name):
    kube.patch("Experiment", name, {"spec": {"terminate": True}})
