"""Applications from a chart in a real registry: sync, prune, drift, health and what they cost."""

import shutil

import pytest

from sluice_sandbox import environment
from support import holds, wait_for
from support.applications import (
    application,
    condition,
    conditions,
    config_map,
    deployment,
    refresh,
    service,
    settled,
)

pytestmark = pytest.mark.apply_role


WEB = {
    "config.yaml": config_map("web", {"version": "{{ .Chart.Version }}"}),
    "service.yaml": service("web"),
    "deployment.yaml": deployment("web", "web:{{ .Chart.Version }}"),
}


def chart_source(charts, version, **more):
    url = charts.url.removeprefix("oci://")
    return {"repoURL": url, "chart": "web", "targetRevision": version, **more}


def set_version(kube, version):
    kube.patch("Application", "web", {"spec": {"source": {"targetRevision": version}}})


def image_of(kube):
    return kube.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_chart_is_applied_upgraded_pruned_and_deleted(kube, controller, charts, namespace):
    charts.push("web", "1.0.0", {**WEB, "old.yaml": config_map("old")})
    charts.push("web", "1.1.0", WEB)
    controller.start()
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0")))

    status = settled(kube, "web", "1.0.0")["status"]
    listed = [(r["kind"], r["name"], r.get("health")) for r in status["resources"]]
    assert listed == [
        ("ConfigMap", "old", None),
        ("ConfigMap", "web", None),
        ("Service", "web", {"status": "Healthy"}),
        ("Deployment", "web", {"status": "Healthy"}),
    ]
    annotations = kube.get("Deployment", "web")["metadata"]["annotations"]
    assert annotations["argocd.argoproj.io/tracking-id"] == f"web:apps/Deployment:{namespace}/web"

    before = len(controller.writes())
    set_version(kube, "1.1.0")
    status = settled(kube, "web", "1.1.0")["status"]
    assert image_of(kube) == "web:1.1.0"
    assert kube.find("ConfigMap", "old") is None
    assert [entry["revision"] for entry in status["history"]] == ["1.0.0", "1.1.0"]
    deployed = [w for w in controller.writes()[before:] if w.split()[1] not in BOOKKEEPING]
    assert deployed == ["delete configmaps old", "patch configmaps web", "patch deployments web"]

    kube.delete("Application", "web")
    wait_for(lambda: kube.find("Application", "web") is None)
    assert not any(kube.find(kind, "web") for kind in ("Deployment", "Service", "ConfigMap"))


BOOKKEEPING = ("applications", "events")
