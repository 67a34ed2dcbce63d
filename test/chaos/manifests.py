"""What is released, as an operator would write it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from plot import BLUE_GREEN, GATE, LOST, MEASUREMENTS, REPLICAS, ROUTERS, SOAK_SECONDS, App
from sluice_sandbox import Object
from sluice_sandbox.testing import routes

HOME = "sluice"
NAMESPACE = "default"
METRIC = "error-share"
# The steps' token, and the registry's password, which the registry never asks for
SECRET = "s3cr3t-of-the-chaos-run"
REFUSED_FIELD = "trafficRouting"
_PAUSE = {"pause": {"duration": f"{SOAK_SECONDS}s"}}
# A failed canary fails a sync that has a PostSync hook, and its set waits for the sync's retries.
_RETRY = {"limit": 5, "backoff": {"duration": "1s", "factor": 2, "maxDuration": "8s"}}
_TIMING = {"minRequeue": "100ms", "errorBackoff": "2s", "timeout": "10s"}


@dataclass(frozen=True)
class Site:
    """The addresses that manifests name."""

    examiner: str
    registry: str


def host(rollout: str) -> str:
    return f"{rollout}.test"


def settings(site: Site) -> list[Object]:
    names = ("name", "image", "check")
    metric = {
        "name": METRIC,
        "count": MEASUREMENTS,
        "interval": "200ms",
        "consecutiveErrorLimit": 100,  # a killed plugin is no reason to give a release up
        "successCondition": "result < 0.05",
        "provider": {
            "web": {
                "url": site.examiner,
                "method": "POST",
                "jsonBody": {name: f"{{{{args.{name}}}}}" for name in names},
                "jsonPath": "{$.errors}",
            }
        },
    }
    analysis = {"args": [{"name": name} for name in names], "metrics": [metric]}
    label = {"argocd.argoproj.io/secret-type": "repository"}
    access = {
        "type": "helm",
        "url": site.registry,
        "username": "chaos",
        "password": SECRET,
        "enableOCI": "true",
        "insecureOCIForceHttp": "true",
    }
    return [
        _argo("AnalysisTemplate", {"name": "errors", "namespace": NAMESPACE}, analysis),
        _config_map({"pluginDefaults": json.dumps(_TIMING)}),
        _secret({"name": "charts", "namespace": HOME, "labels": label}, access),
        *(_secret({"name": "token", "namespace": ns}, {"is": SECRET}) for ns in (HOME, NAMESPACE)),
    ]


def todays_config(delay: int, plugin_env: Mapping[str, str]) -> Object:
    """Returns the ConfigMap with the keys that the last release lacks."""
    # Plugins that never stop for being idle keep the controller's descriptors comparable.
    plugins = {**_TIMING, "idleTimeout": "0s", "env": dict(plugin_env)}
    delays = dict.fromkeys(("trafficDrainDelay", "trafficSwitchDelay"), f"{delay}s")
    return _config_map({"pluginDefaults": json.dumps(plugins), **delays})


def routing(app: App, name: str) -> routes.Routing:
    if app.style == BLUE_GREEN:
        return routes.blue_green_routing(name, host(name))
    if app.style in ROUTERS:
        return routes.canary_routing(app.style, name, host(name))
    return routes.Routing([], {})


def rollout(app: App, name: str, version: str, site: Site) -> Object:
    if app.style == BLUE_GREEN:
        kind = "blueGreen"
        strategy = {
            "previewReplicaCount": 1,
            "prePromotionAnalysis": _analysis("errors"),
            "autoPromotionEnabled": False,
            "postPromotionAnalysis": _analysis("load"),
        }
    else:
        kind = "canary"
        steps = [
            {"setWeight": 100 // REPLICAS},
            _step("smoke", site),
            {"analysis": _analysis("errors")},
            _PAUSE,
            {"setWeight": 200 // REPLICAS},
            _step("load", site),
        ]
        strategy = {"maxSurge": 1, "maxUnavailable": 0, "steps": steps}
        if app.dynamic:
            strategy["dynamicStableScale"] = True
    spec = {
        "replicas": REPLICAS,
        "selector": {"matchLabels": {"app": name}},
        "template": {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "main", "image": f"app:{version}"}]},
        },
        "strategy": {kind: {**strategy, **routing(app, name).strategy}},
        # Short histories are soon full, and from then on the cluster does not grow.
        "revisionHistoryLimit": 1,
        "analysis": {"successfulRunHistoryLimit": 1, "unsuccessfulRunHistoryLimit": 1},
    }
    return _argo("Rollout", {"name": name, "namespace": NAMESPACE}, spec)


def refused_rollout(app: App, site: Site) -> Object:
    """Returns a new version, with a router that Sluice does not have."""
    manifest = rollout(app, app.name, "2.0.0", site)
    manifest["spec"]["strategy"]["canary"][REFUSED_FIELD] = {"smi": {}}
    return manifest


def lost_application(site: Site) -> Object:
    source = {"repoURL": site.registry, "chart": LOST, "targetRevision": "1.0.0"}
    return _argo("Application", {"name": LOST, "namespace": HOME}, _application(source))


def application_set(app: App, source: Object, site: Site) -> Object:
    def wave(number: int) -> Object:
        selector = {"key": "wave", "operator": "In", "values": [str(number)]}
        return {"matchExpressions": [selector], "maxUpdate": 1}

    elements = [
        {"name": name, "wave": str(number)}
        for number, names in enumerate(app.waves)
        for name in names
    ]
    steps = [wave(number) for number in range(len(app.waves))]
    steps[0]["gates"] = [_PAUSE, _step(GATE, site)]
    holder = app.strategy[0].lower() + app.strategy[1:]
    spec = {
        "generators": [{"list": {"elements": elements}}],
        "strategy": {"type": app.strategy, "onFailure": app.on_failure, holder: {"steps": steps}},
        "template": {
            "metadata": {"name": "{{name}}", "labels": {"wave": "{{wave}}"}},
            "spec": _application(source),
        },
    }
    follow = {"argocd-image-updater.argoproj.io/chart-version": "^1"} if "chart" in source else {}
    return _argo(
        "ApplicationSet", {"name": app.name, "namespace": HOME, "annotations": follow}, spec
    )


def _application(source: Object) -> Object:
    return {
        "project": "default",
        "source": source,
        "destination": {"name": "in-cluster", "namespace": NAMESPACE},
        "syncPolicy": {"automated": {"prune": True, "selfHeal": True}, "retry": _RETRY},
        "revisionHistoryLimit": 2,
    }


def _step(check: str, site: Site) -> Object:
    token = {"key": "X-Token", "value": {"secretKeyRef": {"name": "token", "key": "is"}}}
    config = {"url": site.examiner, "payload": check, "interval": "200ms", "headers": [token]}
    return {"plugin": {"name": "webhook", "config": config}}


def _analysis(check: str) -> Object:
    def field(argument: str, path: str) -> Object:
        return {"name": argument, "valueFrom": {"fieldRef": {"fieldPath": path}}}

    args = [
        field("name", "metadata.name"),
        field("image", "spec.template.spec.containers[0].image"),
        {"name": "check", "value": check},
    ]
    return {"templates": [{"templateName": "errors"}], "args": args}


def _config_map(data: Object) -> Object:
    metadata = {"name": "sluice-config", "namespace": HOME}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def _secret(metadata: Object, data: Object) -> Object:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def _argo(kind: str, metadata: Object, spec: Object) -> Object:
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
