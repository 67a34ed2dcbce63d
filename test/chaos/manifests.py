"""What is released, as an operator would write it."""

import json

from plot import GATE, MEASUREMENTS, REPLICAS, SOAK_SECONDS, App
from sluice_sandbox import Object

HOME = "sluice"
NAMESPACE = "default"
_PAUSE = {"pause": {"duration": f"{SOAK_SECONDS}s"}}


def settings(examiner: str, registry: str) -> list[Object]:
    metric = {
        "name": "errors",
        "count": MEASUREMENTS,
        "interval": "200ms",
        "consecutiveErrorLimit": 100,  # a killed plugin is no reason to give a release up
        "successCondition": "result < 0.05",
        "provider": {
            "web": {
                "url": examiner,
                "method": "POST",
                "jsonBody": {"name": "{{args.name}}", "image": "{{args.image}}"},
                "jsonPath": "{$.errors}",
            }
        },
    }
    analysis = {"args": [{"name": "name"}, {"name": "image"}], "metrics": [metric]}
    timing = json.dumps({"minRequeue": "100ms", "errorBackoff": "2s"})
    label = {"argocd.argoproj.io/secret-type": "repository"}
    access = {"type": "helm", "url": registry, "enableOCI": "true", "insecureOCIForceHttp": "true"}
    return [
        _argo("AnalysisTemplate", {"name": "errors", "namespace": NAMESPACE}, analysis),
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "sluice-config", "namespace": HOME},
            "data": {"pluginDefaults": timing},
        },
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "charts", "namespace": HOME, "labels": label},
            "stringData": access,
        },
    ]


def rollout(name: str, version: str, examiner: str) -> Object:
    def field(argument: str, path: str) -> Object:
        return {"name": argument, "valueFrom": {"fieldRef": {"fieldPath": path}}}

    args = [
        field("name", "metadata.name"),
        field("image", "spec.template.spec.containers[0].image"),
    ]
    steps = [
        {"setWeight": 100 // REPLICAS},
        _step("smoke", examiner),
        {"analysis": {"templates": [{"templateName": "errors"}], "args": args}},
        _PAUSE,
        {"setWeight": 200 // REPLICAS},
        _step("load", examiner),
    ]
    spec = {
        "replicas": REPLICAS,
        "selector": {"matchLabels": {"app": name}},
        "template": {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "main", "image": f"app:{version}"}]},
        },
        "strategy": {"canary": {"maxSurge": 1, "maxUnavailable": 0, "steps": steps}},
        # Short histories are soon full, and from then on the cluster does not grow.
        "revisionHistoryLimit": 1,
        "analysis": {"successfulRunHistoryLimit": 1, "unsuccessfulRunHistoryLimit": 1},
    }
    return _argo("Rollout", {"name": name, "namespace": NAMESPACE}, spec)


def chart(name: str, version: str, examiner: str) -> dict[str, str]:
    """Returns its files."""
    template = rollout("{{ .Release.Name }}", "{{ .Chart.Version }}", examiner)
    return {
        "Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": version}),
        "templates/rollout.yaml": json.dumps(template, indent=1),
    }


def application_set(app: App, source: Object, examiner: str) -> Object:
    def wave(number: int) -> Object:
        selector = {"key": "wave", "operator": "In", "values": [str(number)]}
        return {"matchExpressions": [selector], "maxUpdate": 1}

    elements = [
        {"name": name, "wave": str(number)}
        for number, names in enumerate(app.waves)
        for name in names
    ]
    steps = [{**wave(0), "gates": [_PAUSE, _step(GATE, examiner)]}, wave(1)]
    holder = app.strategy[0].lower() + app.strategy[1:]
    spec = {
        "generators": [{"list": {"elements": elements}}],
        "strategy": {"type": app.strategy, "onFailure": app.on_failure, holder: {"steps": steps}},
        "template": {
            "metadata": {"name": "{{name}}", "labels": {"wave": "{{wave}}"}},
            "spec": {
                "project": "default",
                "source": source,
                "destination": {"name": "in-cluster", "namespace": NAMESPACE},
                "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
                "revisionHistoryLimit": 2,
            },
        },
    }
    follow = {"argocd-image-updater.argoproj.io/chart-version": "^1"} if "chart" in source else {}
    return _argo(
        "ApplicationSet", {"name": app.name, "namespace": HOME, "annotations": follow}, spec
    )


def _step(check: str, examiner: str) -> Object:
    config = {"url": examiner, "payload": check, "interval": "200ms"}
    return {"plugin": {"name": "webhook", "config": config}}


def _argo(kind: str, metadata: Object, spec: Object) -> Object:
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
