"""Objects that an Application shares with autoscalers, other Applications and Argo CD."""

import pytest

from support import wait_for
from support.applications import (
    NO_RETRY,
    Manifests,
    application,
    assert_quiet_after_restart,
    condition,
    config_map,
    deployment,
    job,
    release,
    settled,
)

pytestmark = pytest.mark.apply_role


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def install(kube, repo, *objects):
    repo.publish(*objects)
    kube.apply(application("web", kube.namespace, repo.source(), syncPolicy=NO_RETRY))
    return settled(kube, "web")


def test_claim_templates_are_not_drift_and_their_claims_are_not_pruned(kube, controller, repo):
    def database(image):
        made = deployment("db", image) | {"kind": "StatefulSet"}
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
        metadata = {"name": "data", "labels": {"app.kubernetes.io/instance": "web"}}
        made["spec"]["volumeClaimTemplates"] = [{"metadata": metadata, "spec": spec}]
        return made

    install(kube, repo, database("db:1"))
    assert_quiet_after_restart(kube, controller)
    release(kube, repo, database("db:2"))
    assert "deletionTimestamp" not in kube.get("PersistentVolumeClaim", "data-db-0")["metadata"]


def test_a_release_that_hands_replicas_to_an_autoscaler_keeps_its_pods(kube, controller, repo):
    def scaled(image):
        made = deployment("web", image)
        del made["spec"]["replicas"]
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        head = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
        spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5}
        return made, head | {"metadata": {"name": "web"}, "spec": spec}

    install(kube, repo, deployment("web", replicas=3))
    for image in ("web:1", "web:2"):
        release(kube, repo, *scaled(image), health=None)
        assert kube.get("Deployment", "web")["spec"]["replicas"] == 3
    assert_quiet_after_restart(kube, controller)


def test_a_hook_that_argo_cd_left_with_its_finalizer_is_replaced(kube, repo):
    left = job("migrate", hook="PreSync")
    left["metadata"]["finalizers"] = ["argocd.argoproj.io/hook-finalizer"]
    uid = kube.create(left)["metadata"]["uid"]
    install(kube, repo, job("migrate", hook="PreSync"), config_map("web"))
    assert kube.get("Job", "migrate")["metadata"]["uid"] != uid


def test_each_sync_runs_hooks_and_forced_jobs_again(kube, controller, repo, sluice):
    brief = job("brief", hook="PreSync")
    brief["spec"]["ttlSecondsAfterFinished"] = 0
    forced = job("forced", sync_options="Force=true,Replace=true")
    install(kube, repo, config_map("before", hook="PreSync", sync_wave=-2), brief, forced)
    for count in (2, 3):
        sluice("sync", "application/web")
        kube.wait_for("Application", "web", lambda a, n=count: len(a["status"]["history"]) == n)
        settled(kube, "web")
        assert kube.find("ConfigMap", "before")
        assert [
            controller.writes().count(f"patch jobs {name}") for name in ("brief", "forced")
        ] == [count] * 2


def test_a_namespace_that_another_application_has_outlives_this_one(kube, repo, namespace):
    shared = f"{namespace}-shared"
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shared}}
    files = {f"{n}/ns.yaml": space for n in "ab"} | {f"{n}/cm.yaml": config_map(n) for n in "ab"}
    repo.publish(files=files)
    for name in "ab":
        kube.apply(application(name, shared, repo.source(name), automated={}))
        settled(kube, name)
    condition(kube, "a", "SharedResourceWarning", "(b)")

    kube.delete("Application", "b")
    wait_for(lambda: kube.find("Application", "b") is None)
    assert "deletionTimestamp" not in kube.get("Namespace", shared)["metadata"]
    assert [each["metadata"]["name"] for each in kube.list("ConfigMap", shared)] == ["a"]
