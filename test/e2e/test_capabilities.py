"""A chart sees all of the cluster's kinds, or is not rendered."""

import json

import pytest

from support import Reply, wait_for
from support.api_proxy import ApiProxy
from support.applications import (
    condition,
    conditions,
    custom_kind,
    refresh,
    set_version,
    settled,
)
from support.random_charts import CHART, PASSWORD, deployed, released, web

pytestmark = pytest.mark.apply_role


def add_kind(kube, kind, group):
    kube.apply(custom_kind(group, {}, kind))

    def is_served():
        groups = [each["name"] for each in kube.request("GET", "/apis")["groups"]]
        return group in groups and kind in str(kube.request("GET", f"/apis/{group}/v1"))

    wait_for(is_served)


def kites(group):
    return f"""
        {{{{- $has := .Capabilities.APIVersions.Has "{group}/v1/Kite" }}}}
        apiVersion: v1
        kind: ConfigMap
        metadata: {{name: kinds}}
        data: {{kites: "{{{{ $has }}}}"}}
        {{{{- if $has }}}}
        ---
        apiVersion: {group}/v1
        kind: Kite
        metadata: {{name: red}}
        {{{{- end }}}}
    """


def test_a_new_kind_adds_objects_and_changes_none(kube, controller, charts):
    group = f"{kube.namespace}.example"
    add_kind(kube, "Ball", group)
    kube.apply(web(kube, charts.push("web", "1.0.0", {**CHART, "kites.yaml": kites(group)})))
    controller.start()
    released(kube, "1.0.0")
    first = deployed(kube)

    add_kind(kube, "Kite", group)
    refresh(kube, "web")
    wait_for(lambda: kube.find("Kite", "red"))
    settled(kube, "web")
    condition(kube, "web", "RenderWarning", "ConfigMap kinds would now render differently")
    assert kube.get("ConfigMap", "kinds")["data"] == {"kites": "false"}
    assert deployed(kube) == first

    hard = {"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}}
    kube.patch("Application", "web", hard)
    kube.wait_for("ConfigMap", "kinds", lambda found: found["data"] == {"kites": "true"})
    kube.wait_for("Application", "web", lambda app: "RenderWarning" not in conditions(app))
    settled(kube, "web")
    assert deployed(kube) == first


def test_a_release_sees_a_kind_that_has_just_come(kube, controller, charts):
    group = f"{kube.namespace}.example"
    add_kind(kube, "Ball", group)
    for version in ("1.0.0", "2.0.0"):
        url = charts.push("web", version, {"a.yaml": PASSWORD, "kites.yaml": kites(group)})
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    add_kind(kube, "Kite", group)
    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    assert kube.get("ConfigMap", "kinds")["data"] == {"kites": "true"}


def test_a_chart_sees_the_kinds_of_its_own_crds_folder(kube, controller, charts):
    group = f"{kube.namespace}.example"
    folder = charts.write("web", "1.0.0", {"a.yaml": PASSWORD, "kites.yaml": kites(group)})
    (folder / "crds").mkdir()
    (folder / "crds" / "kite.yaml").write_text(json.dumps(custom_kind(group, {}, "Kite")))
    charts.push_folder(folder, "1.0.0")
    kube.apply(web(kube, f"{charts.url}/web"))
    controller.start()
    released(kube, "1.0.0")
    assert kube.get("ConfigMap", "kinds")["data"] == {"kites": "true"}


BUDGET = """
    {{- if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {minAvailable: 1, selector: {matchLabels: {app: none}}}
    {{- end }}
"""


def test_a_failed_discovery_holds_a_release_and_prunes_nothing(sandbox, kube, controller, charts):
    for version in ("1.0.0", "2.0.0"):
        url = charts.push("web", version, {"a.yaml": PASSWORD, "budget.yaml": BUDGET})
    with ApiProxy(sandbox.cluster, controller) as proxy:
        kube.apply(web(kube, url))
        controller.start()
        wait_for(lambda: kube.find("PodDisruptionBudget", "web"))
        settled(kube, "web", health=None)
        uid = kube.get("PodDisruptionBudget", "web")["metadata"]["uid"]

        controller.stop()
        set_version(kube, "2.0.0")
        proxy.fail_reads("/apis/policy/v1")
        controller.start()
        condition(kube, "web", "ComparisonError", "cannot read the cluster")
        assert kube.get("Secret", "db")["metadata"]["labels"]["version"] == "1.0.0"

        proxy.fail_reads(None)
        kube.wait_for("Secret", "db", lambda db: db["metadata"]["labels"]["version"] == "2.0.0")
        assert kube.get("PodDisruptionBudget", "web")["metadata"]["uid"] == uid
        controller.stop()


def test_an_api_service_that_is_down_holds_up_no_chart(kube, controller, charts):
    service = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.example"},
        "spec": {
            "group": "down.example",
            "version": "v1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": {"namespace": kube.namespace, "name": "none"},
        },
    }
    kube.apply(service)
    try:
        wait_for(lambda: "down.example" in str(kube.request("GET", "/apis")))
        kube.apply(web(kube, charts.push("web", "1.0.0", {"a.yaml": PASSWORD})))
        controller.start()
        released(kube, "1.0.0")
    finally:
        kube.delete("APIService", "v1.down.example")


def test_a_cluster_with_2400_kinds_renders(sandbox, kube, controller, charts):
    groups = [f"service{i}.aws.providers.crossplane.example" for i in range(60)]
    resources = [{"name": f"k{i}", "kind": f"ManagedResourceWithALongName{i}"} for i in range(40)]

    class Crowded(ApiProxy):
        """Imitates the discovery of that many CRDs, which would take minutes to install."""

        def _answer(self, request):
            if request.path == "/apis":
                more = [{"name": g, "versions": [{"groupVersion": f"{g}/v1"}]} for g in groups]
                return Reply(200, {"groups": kube.request("GET", "/apis")["groups"] + more})
            if "crossplane" in request.path:
                return Reply(200, {"resources": resources})
            return super()._answer(request)

    template = kites(groups[-1]).replace("/v1/Kite", "/v1/ManagedResourceWithALongName39")
    files = {"a.yaml": PASSWORD, "kinds.yaml": template.partition("{{- if")[0]}
    with Crowded(sandbox.cluster, controller):
        kube.apply(web(kube, charts.push("web", "1.0.0", files)))
        controller.start()
        released(kube, "1.0.0")
        assert kube.get("ConfigMap", "kinds")["data"] == {"kites": "true"}
        controller.stop()
