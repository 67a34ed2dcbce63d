"""Applications from a chart in a real registry: sync, prune, drift, health and what they cost."""

import json
import shutil
import socket
from base64 import b64encode

import pytest

from sluice_sandbox import environment
from support import rollout, secret, wait_for
from support.applications import (
    application,
    condition,
    conditions,
    config_map,
    deployment,
    service,
    set_version,
    settled,
)
from support.identity import client_certificate

pytestmark = pytest.mark.apply_role


WEB = {
    "config.yaml": config_map("web", {"version": "{{ .Chart.Version }}"}),
    "service.yaml": service("web"),
    "deployment.yaml": deployment("web", "web:{{ .Chart.Version }}"),
}


def chart_source(charts, version, **more):
    url = charts.url.removeprefix("oci://")
    return {"repoURL": url, "chart": "web", "targetRevision": version, **more}


def image_of(kube):
    return kube.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]


def deployed(writes):
    own = ("applications", "events", "secrets sluice-render-")
    return [write for write in writes if not write.partition(" ")[2].startswith(own)]


def dry_runs(controller):
    return [
        e["objectRef"]["resource"] for e in controller.requests() if "dryRun=" in e["requestURI"]
    ]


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
    writes = controller.writes()[before:]
    assert deployed(writes) == [
        "delete configmaps old",
        "patch configmaps web",
        "patch deployments web",
    ]

    kube.delete("Application", "web")
    wait_for(lambda: kube.find("Application", "web") is None)
    assert not any(kube.find(kind, "web") for kind in ("Deployment", "Service", "ConfigMap"))


def test_at_rest_and_after_a_restart_it_writes_nothing(kube, controller, charts, namespace):
    charts.push("web", "1.0.0", {**WEB, "secret.yaml": secret("web", a="b")})
    controller.start()
    source = {"repoURL": f"{charts.url}/web", "path": ".", "targetRevision": "1.x"}
    kube.apply(application("web", namespace, source))
    assert settled(kube, "web")["status"]["sync"]["revision"].startswith("sha256:")
    wait_for(lambda: "create events" in " ".join(controller.writes()))
    controller.stop()  # or a further event could follow the count
    writes, earlier = controller.writes(), len(dry_runs(controller))

    controller.restart()
    wait_for(lambda: len(dry_runs(controller)) == earlier + 4, "one dry run for each object")
    controller.settle("Application")
    assert controller.writes() == writes
    assert len(dry_runs(controller)) == earlier + 4


def test_drift_is_reported_and_with_self_heal_undone(kube, controller, charts, namespace):
    charts.push("web", "1.0.0", WEB)
    controller.start()
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0"), automated={}))
    settled(kube, "web")

    kube.patch("ConfigMap", "web", {"data": {"version": "edited"}})
    kube.delete("Service", "web")
    named = f"ConfigMap {namespace}/web, Service {namespace}/web"
    condition(kube, "web", "DriftWarning", named)
    settled(kube, "web", sync="OutOfSync", health="Missing")

    kube.patch("Application", "web", {"spec": {"syncPolicy": {"automated": {"selfHeal": True}}}})
    assert conditions(settled(kube, "web")) == {}
    kube.patch("ConfigMap", "web", {"data": {"version": "edited again"}})
    wait_for(lambda: kube.get("ConfigMap", "web")["data"] == {"version": "1.0.0"})


def test_an_operation_applies_the_content_that_it_pins(kube, controller, charts, namespace, sluice):
    charts.push("web", "1.0.0", WEB)
    charts.push("web", "2.0.0", WEB)
    controller.start()
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0"), automated=None))
    settled(kube, "web", sync="OutOfSync", health="Missing", phase=None)
    sluice("sync", "application/web")
    pinned = settled(kube, "web")["status"]["operationState"]["operation"]

    charts.push("web", "1.0.0", {**WEB, "config.yaml": config_map("web", {"version": "forged"})})
    set_version(kube, "2.0.0")
    assert conditions(settled(kube, "web", "2.0.0", sync="OutOfSync")) == {}

    kube.patch("ConfigMap", "web", {"data": {"version": "edited"}})
    assert condition(kube, "web", "DriftWarning").endswith(f": ConfigMap {namespace}/web")
    controller.restart()
    kube.patch("Application", "web", {"operation": pinned})
    assert conditions(settled(kube, "web", "2.0.0", sync="OutOfSync")) == {}
    assert kube.get("ConfigMap", "web")["data"] == {"version": "1.0.0"}
    assert image_of(kube) == "web:1.0.0"


def test_what_other_controllers_own_is_not_drift(kube, controller, charts, namespace):
    canary = {"canaryService": "canary", "stableService": "stable"}
    steps = [{"setWeight": 50}, {"pause": {}}]
    labelled = {
        **service("stable"),
        "metadata": {"name": "stable", "labels": {"v": "{{ .Chart.Version }}"}},
    }
    templates = {
        "rollout.yaml": rollout(
            "stable", steps=steps, canary=canary, image="web:{{ .Chart.Version }}"
        ),
        "stable.yaml": labelled,
        "canary.yaml": {**service("stable"), "metadata": {"name": "canary"}},
        "deployment.yaml": deployment("web", "web:{{ .Chart.Version }}"),
    }
    for version in ("1.0.0", "1.1.0"):
        charts.push("web", version, templates)
    controller.start()
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0")))
    settled(kube, "web")
    selector = kube.get("Service", "stable")["spec"]["selector"]
    assert "rollouts-pod-template-hash" in selector

    kube.apply("""
        apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web}
        spec:
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
          minReplicas: 3
          maxReplicas: 3
    """)
    kube.patch("Deployment", "web", {"spec": {"replicas": 3}}, subresource="scale")
    set_version(kube, "1.1.0")
    status = settled(kube, "web", "1.1.0", health="Suspended")["status"]

    assert status["health"]["message"].startswith(f"Rollout {namespace}/stable: ")
    assert len(status["history"]) == 2
    assert "autoHealAttemptsCount" not in status["operationState"]["operation"]["sync"]
    assert kube.get("Service", "stable")["spec"]["selector"] == selector
    assert (image_of(kube), kube.get("Deployment", "web")["spec"]["replicas"]) == ("web:1.1.0", 3)


def test_ignored_fields_are_neither_drift_nor_overwritten(kube, controller, charts, namespace):
    templates = {"cm.yaml": config_map("web", {"version": "{{ .Chart.Version }}", "seed": "0"})}
    for version in ("1.0.0", "1.1.0"):
        charts.push("web", version, templates)
    controller.start()
    rules = [{"kind": "ConfigMap", "jqPathExpressions": [".data.seed"]}]
    options = ["RespectIgnoreDifferences=true"]
    source = chart_source(charts, "1.0.0")
    kube.apply(application("web", namespace, source, options=options, ignoreDifferences=rules))
    settled(kube, "web")

    kube.patch("ConfigMap", "web", {"data": {"seed": "7"}})
    set_version(kube, "1.1.0")
    settled(kube, "web", "1.1.0")
    assert kube.get("ConfigMap", "web")["data"] == {"version": "1.1.0", "seed": "7"}


def test_the_cause_of_ill_health_is_passed_up(kube, controller, charts, namespace):
    stuck = deployment("web", "web:not-exist")
    stuck["spec"]["progressDeadlineSeconds"] = 1
    charts.push("web", "1.0.0", {"deployment.yaml": stuck})
    controller.start()
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0")))

    health = settled(kube, "web", health="Degraded")["status"]["health"]
    own = [
        c
        for c in kube.get("Deployment", "web")["status"]["conditions"]
        if c["type"] == "Progressing"
    ]
    assert health["message"].startswith(f"Deployment {namespace}/web: {own[0]['message'][:-1]}")


def test_a_missing_helm_and_a_dead_registry_say_what_to_do(
    kube, controller, charts, namespace, tmp_path
):
    charts.push("web", "1.0.0", WEB)
    controller.start(env={"PATH": str(tmp_path)})
    kube.apply(application("web", namespace, chart_source(charts, "1.0.0")))
    message = condition(kube, "web", "ComparisonError")
    assert message.endswith("helm is not installed: put it on PATH")
    wait_for(lambda: message in controller.log())

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        source = {"repoURL": f"{host}/charts", "chart": "web", "targetRevision": "1.0.0"}
        kube.apply(application("lost", namespace, source))
        message = condition(kube, "lost", "ComparisonError")
    assert host in message and "check" in message and "\n" not in message
    assert "connect" in message or "reach" in message

    (tmp_path / "helm").symlink_to(shutil.which("helm", path=environment()["PATH"]))
    settled(kube, "web")


def test_a_cluster_that_is_down_holds_up_its_own_apps_alone(
    kube, controller, charts, namespace, remotes
):
    (east,) = remotes("east")
    for version in ("1.0.0", "1.1.0"):
        charts.push("web", version, WEB)
    controller.start()
    source, there = chart_source(charts, "1.0.0"), f"{namespace}-made"
    policy = {"managedNamespaceMetadata": {"labels": {"team": "shop"}}}
    options = ["CreateNamespace=true"]
    kube.apply(
        application("far", there, source, cluster="east", options=options, syncPolicy=policy)
    )
    condition(kube, "far", "InvalidSpecError", "no cluster has the name east")
    kube.apply(east.secret())
    settled(kube, "far")
    assert east.kube.get("Namespace", there)["metadata"]["labels"]["team"] == "shop"

    east.cluster.stop_api_server()
    condition(kube, "far", "ComparisonError", "cannot read the cluster east")
    kube.patch("Application", "far", {"spec": {"source": {"targetRevision": "1.1.0"}}})
    kube.apply(application("web", namespace, source))
    settled(kube, "web")
    assert kube.get("Application", "far")["status"]["health"]["status"] == "Unknown"

    east.cluster.start_api_server()
    settled(kube, "far", "1.1.0")
    assert east.kube.get("ConfigMap", "web", there)["data"] == {"version": "1.1.0"}


def test_a_cluster_that_lists_namespaces_needs_rights_in_those_alone_however_it_logs_in(
    kube, controller, charts, namespace, remotes, tmp_path
):
    (east,) = remotes("east")
    east.kube.apply(f"""
        apiVersion: v1
        kind: ServiceAccount
        metadata: {{name: tenant}}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {{name: tenant}}
        roleRef: {{kind: ClusterRole, name: cluster-admin}}
        subjects: [{{kind: ServiceAccount, name: tenant, namespace: {namespace}}}]
    """)
    token = east.cluster.service_account_token(namespace, "tenant")
    user = f"/CN=system:serviceaccount:{namespace}:tenant"
    certificate, key = (
        b64encode(path.read_bytes()).decode()
        for path in client_certificate(east.cluster, user, tmp_path)
    )
    credential = tmp_path / "credential.json"
    credential.write_text(json.dumps({"kind": "ExecCredential", "status": {"token": token}}))
    cluster = east.secret()
    tls = json.loads(cluster["stringData"]["config"])["tlsClientConfig"]
    logins = {
        "1.0.0": {"bearerToken": token},
        "1.1.0": {"tlsClientConfig": tls | {"certData": certificate, "keyData": key}},
        "1.2.0": {"execProviderConfig": {"command": "cat", "args": [str(credential)]}},
    }
    controller.start()

    def log_in(login):
        config = json.dumps({"tlsClientConfig": tls} | login)
        cluster["stringData"] |= {"config": config, "namespaces": namespace}
        kube.apply(cluster)

    for version, login in logins.items():
        charts.push("web", version, WEB)
        log_in({"bearerToken": "wrong"})  # so that the last login cannot stand in for this one
        kube.apply(application("web", namespace, chart_source(charts, version), cluster="east"))
        condition(kube, "web", "ComparisonError", "cannot read the cluster east")
        log_in(login)
        settled(kube, "web", version)
        assert image_of(east.kube) == f"web:{version}"
