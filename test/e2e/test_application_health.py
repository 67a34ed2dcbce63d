"""Health on a real API server: custom resources, scripts, child Applications, and what cannot come.

The sandbox runs no operator, autoscaler or load balancer, so a test writes their statuses.
"""

import pytest

from support import wait_for
from support.applications import (
    NO_RETRY,
    Manifests,
    application,
    config_map,
    deployment,
    job,
    refresh,
    service,
    settled,
)
from support.waves import application_set, listed, release, step

pytestmark = pytest.mark.apply_role

GROUP = "queues.example.com"
TOPIC_SCRIPT = """
local status = obj.status or {}
if status.lag and status.lag > %d then
  return {status = "Degraded", message = string.format("%%d messages behind", status.lag)}
end
return {status = "Healthy"}
"""


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return Manifests(tmp_path / "repo")


@pytest.fixture
def topic(kube):
    """A custom resource, whose kind is served."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    kube.apply(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"topics.{GROUP}"},
            "spec": {
                "group": GROUP,
                "scope": "Namespaced",
                "names": {"kind": "Topic", "plural": "topics"},
                "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
            },
        }
    )
    wait_for(lambda: kube.list("Topic") == [])
    return {"apiVersion": f"{GROUP}/v1", "kind": "Topic", "metadata": {"name": "orders"}}


def health(kube, status, words="", name="web"):
    __tracebackhide__ = True

    def has_it(app):
        found = app["status"]["health"]
        assert found["status"] == status, found
        assert words in found.get("message", ""), found
        return True

    return kube.wait_for("Application", name, has_it)


def report(kube, kind, name, **status):
    wait_for(lambda: kube.patch(kind, name, {"status": status}, subresource="status"))


def backdate(kube, controller, name="web"):
    """Makes the last sync, and every fault that the Application has noted, a day old."""
    old = "2001-01-01T00:00:00Z"
    controller.kill()
    status = kube.get("Application", name)["status"]
    status["operationState"] |= {"startedAt": old, "finishedAt": old}
    for each in status["resources"]:
        if "lastTransitionTime" in each.get("health", {}):
            each["health"]["lastTransitionTime"] = old
    kube.patch("Application", name, {"status": status})
    controller.restart()


def stateful_set(image, pod=None, replicas=1):
    return deployment("db", image, replicas, pod) | {"kind": "StatefulSet"}


def test_a_custom_resource_is_judged_by_its_status(kube, controller, repo, namespace, topic):
    controller.start()
    repo.publish(topic)
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")

    report(kube, "Topic", "orders", phase="Failed", message="out of disk")
    health(kube, "Degraded", f"Topic {namespace}/orders: Failed: out of disk")
    report(kube, "Topic", "orders", phase="Ready", message=None)
    health(kube, "Healthy")

    refused = {"type": "Synced", "status": "False", "message": "the broker refuses"}
    report(kube, "Topic", "orders", conditions=[{"type": "Ready", "status": "True"}, refused])
    health(kube, "Progressing", "the broker refuses")
    backdate(kube, controller)
    health(kube, "Degraded", "the broker refuses")


def test_a_status_of_an_earlier_spec_opens_no_wave(kube, controller, repo, namespace, topic):
    controller.start()
    repo.publish(topic | {"spec": {"size": 1}})
    kube.apply(application("web", namespace, repo.source()))
    report(kube, "Topic", "orders", conditions=[ready(1, "Valid")])
    settled(kube, "web")

    repo.publish(topic | {"spec": {"size": 2}}, config_map("later", sync_wave=1))
    refresh(kube, "web")
    health(kube, "Progressing", "has not seen the new spec")
    assert kube.find("ConfigMap", "later") is None
    report(kube, "Topic", "orders", conditions=[ready(2, "Valid")])
    settled(kube, "web")


def ready(generation, kind="Ready"):
    return {"type": kind, "status": "True", "observedGeneration": generation}


def test_an_observed_generation_may_be_a_string(kube, controller, repo, namespace, topic):
    controller.start()
    repo.publish(topic)
    kube.apply(application("web", namespace, repo.source()))
    report(kube, "Topic", "orders", observedGeneration="0", conditions=[ready(1)])
    health(kube, "Progressing", "has not seen the new spec")
    report(kube, "Topic", "orders", observedGeneration="1")
    settled(kube, "web")


def test_an_autoscaler_without_metrics_fails_no_release(kube, controller, repo, namespace):
    def metrics(status, reason):
        able = {"type": "AbleToScale", "status": "True"}
        active = {"type": "ScalingActive", "status": status, "reason": reason}
        report(kube, "HorizontalPodAutoscaler", "web", conditions=[able, active])

    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    autoscaler = {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": {"maxReplicas": 3, "scaleTargetRef": target},
    }
    controller.start("--chart-interval", "1s")
    first = repo.publish(deployment("web"), autoscaler)
    where = {"name": "in-cluster", "namespace": namespace}
    kube.apply(
        application_set(listed(web="a"), repo.source(), where, [step("a")], onFailure="Rollback")
    )
    metrics("True", "ValidMetricFound")
    release(kube, "Healthy", first)

    second = repo.publish(deployment("web", "web:2", pod={"ready": "false"}), autoscaler)
    settled(kube, "web", second, health="Progressing")
    metrics("False", "FailedGetResourceMetric")
    kube.wait_for("Application", "web", lambda app: "FailedGetResourceMetric" in str(app["status"]))
    controller.settle("ApplicationSet")
    for pod in kube.list("Pod"):
        marks = {"annotations": {"sandbox.sluice.dev/ready": "true"}}
        kube.patch("Pod", pod["metadata"]["name"], {"metadata": marks})
    health(kube, "Progressing", "FailedGetResourceMetric")
    metrics("True", "ValidMetricFound")
    release(kube, "Healthy", second)


def test_waves_wait_for_child_applications(kube, controller, repo, namespace):
    def publish(first):
        children = []
        for wave, (name, path) in enumerate({"first": first, "second": first + "-too"}.items()):
            children.append(application(name, namespace, repo.source(path)))
            children[-1]["metadata"]["annotations"] = {"argocd.argoproj.io/sync-wave": str(wave)}
        files = {}
        for version in ("v1", "v2"):
            db = deployment("db", f"db:{version}", pod={"ready": "false"})
            files |= {f"{version}/a.yaml": db, f"{version}-too/a.yaml": config_map(version)}
        return repo.publish(parent, *children, files=files)

    controller.start()
    parent = application("web", namespace, repo.source())
    publish("v1")
    kube.apply(parent)
    for version in ("v1", "v2"):
        commit = publish(version)
        refresh(kube, "web")
        health(kube, "Progressing", f"Application {namespace}/first: Deployment {namespace}/db")
        wait_for(lambda v=version: any(image_of(p) == f"db:{v}" for p in kube.list("Pod")))
        controller.settle("Application")
        second = kube.find("Application", "second")
        assert not second or second["spec"]["source"]["path"] != f"{version}-too"

        for pod in kube.list("Pod"):
            marks = {"annotations": {"sandbox.sluice.dev/ready": "true"}}
            kube.patch("Pod", pod["metadata"]["name"], {"metadata": marks})
        settled(kube, "web", commit)
        assert kube.find("ConfigMap", version)


def image_of(pod):
    return pod["spec"]["containers"][0]["image"]


@pytest.mark.parametrize(
    "bad",
    [stateful_set("db:2-error", replicas=2), stateful_set("db:2", {"ready": "false"}, 2)],
    ids=["image", "probe"],
)
def test_a_rollback_replaces_a_stuck_pod(kube, controller, repo, namespace, bad):
    controller.start()
    good = stateful_set("db:1", replicas=2)
    repo.publish(good)
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")
    untouched = kube.get("Pod", "db-0")["metadata"]["uid"]

    repo.publish(bad)
    refresh(kube, "web")
    wait_for(lambda: image_of(kube.get("Pod", "db-1")).startswith("db:2"))
    controller.settle("Application")
    assert "delete pods db-1" not in controller.writes()

    commit = repo.publish(good)
    refresh(kube, "web")
    settled(kube, "web", commit)
    assert image_of(kube.get("Pod", "db-1")) == "db:1"
    assert kube.get("Pod", "db-0")["metadata"]["uid"] == untouched
    wait_for(lambda: "PodReplaced" in [event["reason"] for event in kube.events("web")])


def test_a_bad_release_is_not_pushed_onto_the_last_good_pod(kube, controller, repo, namespace):
    def publish(image):
        manifest = stateful_set(image, replicas=2)
        manifest["spec"]["updateStrategy"] = {"rollingUpdate": {"partition": 0}}
        repo.publish(manifest)

    controller.start()
    publish("db:1")
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")
    publish("db:2-error")
    refresh(kube, "web")
    wait_for(lambda: image_of(kube.get("Pod", "db-1")) == "db:2-error")

    crash = {"sandbox.sluice.dev/run-for": "1s", "sandbox.sluice.dev/exit-code": "1"}
    kube.patch("Pod", "db-0", {"metadata": {"annotations": crash}})
    health(kube, "Progressing", "db-0 keeps crashing")
    controller.settle("Application")
    assert "delete pods db-0" not in controller.writes()


def test_a_broken_stateful_set_ends_degraded_and_a_fix_mends_it(kube, controller, repo, namespace):
    controller.start()
    repo.publish(stateful_set("db:1-error"))
    kube.apply(application("web", namespace, repo.source()))
    health(kube, "Progressing", "db-0 cannot pull the image")
    backdate(kube, controller)
    health(kube, "Degraded", "db-0 cannot pull the image")

    commit = repo.publish(stateful_set("db:2"))
    refresh(kube, "web")
    settled(kube, "web", commit)


def test_a_claim_that_waits_for_a_pod_holds_nothing_up(kube, controller, repo, namespace):
    kube.apply(
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "zonal"},
            "provisioner": "disks.example.com",
            "volumeBindingMode": "WaitForFirstConsumer",
        }
    )
    size = {"requests": {"storage": "1Gi"}}
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "backups"},
        "spec": {"storageClassName": "zonal", "accessModes": ["ReadWriteOnce"], "resources": size},
    }
    controller.start()
    repo.publish(claim, config_map("later", sync_wave=1))
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")

    chosen = {"annotations": {"volume.kubernetes.io/selected-node": "node-1"}}
    kube.patch("PersistentVolumeClaim", "backups", {"metadata": chosen})
    health(kube, "Progressing", "not bound")


def external_service():
    balancer = service("web")
    balancer["spec"] |= {"type": "LoadBalancer", "externalIPs": ["192.0.2.1"]}
    return balancer


def strict_budget():
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "db"}}}
    metadata = {"name": "db"}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": metadata,
        "spec": spec,
    }


def pod_that_never_restarts():
    marks = {"argocd.argoproj.io/ignore-restart-policy": "true", "sandbox.sluice.dev/run-for": "1h"}
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "db:1"}]}
    metadata = {"name": "db", "annotations": marks}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def fleeting_job():
    fleeting = job("migrate", {"run-for": "2s"})
    fleeting["spec"]["ttlSecondsAfterFinished"] = 0
    # Without this it can be gone before a busy controller looks, and then its result is unknown.
    fleeting["metadata"]["finalizers"] = ["example.com/linger"]
    return fleeting


@pytest.mark.parametrize(
    "make", [external_service, strict_budget, pod_that_never_restarts, fleeting_job]
)
def test_the_next_wave_follows(kube, controller, repo, namespace, make):
    controller.start()
    repo.publish(make(), config_map("later", sync_wave=1))
    once = {"automated": {}, "syncPolicy": NO_RETRY}
    kube.apply(application("web", namespace, repo.source(), **once))
    settled(kube, "web", sync=None)
    assert kube.find("ConfigMap", "later")


def test_scripts_come_from_a_mounted_folder_and_argocd_cm(
    kube, controller, repo, namespace, topic, tmp_path
):
    def argocd_cm(script):
        kube.apply(
            config_map("argocd-cm", {f"resource.customizations.health.{GROUP}_Topic": script})
        )

    # As the kubelet lays out a ConfigMap's volume.
    folder, version = tmp_path / "scripts", "..2026_01_05_12_00_00.1"
    (folder / version / "_.example.com/_").mkdir(parents=True)
    (folder / version / "_.example.com/_/health.lua").write_text(TOPIC_SCRIPT % 10)
    (folder / "..data").symlink_to(version)
    (folder / "_.example.com").symlink_to("..data/_.example.com")

    controller.start("--health-scripts", str(folder))
    repo.publish(topic, files={"other/a.yaml": config_map("other")})
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")
    report(kube, "Topic", "orders", lag=50)
    health(kube, "Degraded", "50 messages behind")

    argocd_cm(TOPIC_SCRIPT % 100)
    health(kube, "Healthy")
    argocd_cm("while true do end")
    health(kube, "Unknown", f"{GROUP}_Topic in argocd-cm: stopped at its limit of")
    kube.apply(application("other", namespace, repo.source("other")))
    settled(kube, "other")


def test_a_check_is_tried_without_a_cluster(sluice, tmp_path):
    objects = f"""
apiVersion: v1
kind: List
items:
  - {{apiVersion: {GROUP}/v1, kind: Topic, metadata: {{name: a}}, status: {{lag: 50}}}}
  - {{apiVersion: v1, kind: ConfigMap, metadata: {{name: b, namespace: shop}}}}
---
{{apiVersion: {GROUP}/v1, kind: Broker, metadata: {{name: c}}, status: {{state: error}}}}
"""
    (tmp_path / GROUP / "Topic").mkdir(parents=True)
    script = tmp_path / GROUP / "Topic/health.lua"
    script.write_text(TOPIC_SCRIPT % 10)
    nowhere = {"KUBECONFIG": str(tmp_path / "none")}

    def check(*flags, text=objects):
        return sluice("health", *flags, "-", input=text, env=nowhere, check=False)

    assert check("--health-scripts", tmp_path).stdout.splitlines() == [
        f"Topic a: Degraded: 50 messages behind (by {script})",
        "ConfigMap shop/b: no health",
        "Broker c: Degraded if it lasts 3m0s: error",
    ]

    settings = tmp_path / "argocd-cm.yaml"
    settings.write_text("""
data:
  resource.customizations: |
    "*.example.com/T*":
      health.lua.useOpenLibs: true
      health.lua: return obj.spec.size
""")
    done = check("--argocd-cm", settings, "-o", "json")
    assert done.returncode == 1
    assert '"status":"Unknown"' in done.stdout
    assert "line 1: attempt to index field 'spec'" in done.stdout
    assert "No such file" in check("--health-scripts", tmp_path / "none").stderr
    assert "needs apiVersion and kind" in check(text="a: 1").stderr
