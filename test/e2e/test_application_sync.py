"""How a sync goes: order, hooks, retries, pruning and projects, with manifests from real Git."""

from datetime import UTC, datetime

import pytest

from support import wait_for
from support.applications import (
    IN_CLUSTER,
    NO_RETRY,
    Manifests,
    application,
    condition,
    conditions,
    config_map,
    deployment,
    job,
    refresh,
    settled,
)

pytestmark = pytest.mark.apply_role


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def waiting_for(kube, words):
    kube.wait_for("Application", "web", lambda a: words in a["status"]["operationState"]["message"])


def release_pod(kube, app, annotations):
    """Changes how the simulated kubelet treats the one pod of a workload."""
    (pod,) = wait_for(lambda: kube.list("Pod", labels=f"app={app}"))
    marks = {f"sandbox.sluice.dev/{key}": value for key, value in annotations.items()}
    kube.patch("Pod", pod["metadata"]["name"], {"metadata": {"annotations": marks}})


def test_hooks_and_waves_run_in_order_across_restarts(kube, controller, repo, namespace):
    migrate = job("migrate", {"run-for": "1h"})
    migrate["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade"}
    smoke = job("smoke", hook="PostSync", hook_delete_policy="HookSucceeded")
    smoke["metadata"]["generateName"] = smoke["metadata"].pop("name") + "-"
    db = deployment("db", pod={"ready": "false"}, sync_wave=-1)
    repo.publish(migrate, db, config_map("web"), smoke, config_map("never", hook="Skip"))
    kube.apply(application("web", namespace, repo.source()))

    waiting_for(kube, f"the hook Job {namespace}/migrate")
    controller.restart()
    assert kube.find("Deployment", "db") is None
    release_pod(kube, "migrate", {"run-for": "0s"})
    waiting_for(kube, f"Deployment {namespace}/db: 0 of 1 pods are available")
    controller.restart()
    assert kube.find("ConfigMap", "web") is None
    release_pod(kube, "db", {"ready": "true"})

    results = settled(kube, "web")["status"]["operationState"]["syncResult"]["resources"]
    assert [r["syncPhase"] for r in results] == ["PreSync", "Sync", "Sync", "PostSync"]
    wait_for(lambda: [j["metadata"]["name"] for j in kube.list("Job")] == ["migrate"])
    assert controller.writes().count("patch jobs migrate") == 1
    assert kube.find("ConfigMap", "never") is None


def test_a_failed_hook_is_retried_and_then_left_alone(kube, controller, repo, namespace, sluice):
    check = job("check", {"exit-code": 1}, hook="PostSync")
    repo.publish(config_map("web"), check, config_map("alarm", hook="SyncFail"))
    policy = {"retry": {"limit": 1, "backoff": {"duration": "100ms"}}}
    kube.apply(application("web", namespace, repo.source(), syncPolicy=policy))

    state = settled(kube, "web", phase="Failed")["status"]["operationState"]
    assert state["message"].startswith(f"the hook Job {namespace}/check: ")
    assert state["retryCount"] == 1
    assert controller.writes().count("patch jobs check") == 2
    assert kube.find("ConfigMap", "alarm")
    waited = sluice("status", "application/web", "--wait", check=False)
    assert (waited.returncode, "web is Failed" in waited.stderr) == (1, True)

    kube.delete("ConfigMap", "web")
    condition(kube, "web", "SyncError", "not tried again")
    mended = repo.publish(config_map("web"), job("check", hook="PostSync"))
    refresh(kube, "web")
    assert conditions(settled(kube, "web", mended)) == {}


def test_a_stuck_sync_gives_way_to_its_fix_or_to_a_person(kube, repo, namespace, sluice):
    def stuck(image):
        return deployment("db", image), config_map("web", {"image": image}, sync_wave=1)

    repo.publish(*stuck("db:not-exist"))
    kube.apply(application("web", namespace, repo.source()))
    waiting_for(kube, "Deployment")
    mended = repo.publish(*stuck("db:2"))
    refresh(kube, "web")
    settled(kube, "web", mended)

    repo.publish(*stuck("db:3-not-exist"))
    sluice("sync", "application/web")
    waiting_for(kube, "Deployment")
    sluice("abort", "application/web")
    settled(kube, "web", sync="OutOfSync", health="Progressing", phase="Failed")
    assert kube.get("ConfigMap", "web")["data"] == {"image": "db:2"}


def test_an_invalid_object_stops_the_sync_before_anything_is_applied(kube, repo, namespace):
    misspelt = deployment("web")
    misspelt["spec"]["replica"] = 2
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pin"}}
    repo.publish(config_map("web"), misspelt, {**secret, "data": {"pin": 31415926}})
    kube.apply(application("web", namespace, repo.source(), syncPolicy=NO_RETRY))

    app = settled(kube, "web", sync="OutOfSync", health="Missing", phase="Failed")
    results = app["status"]["operationState"]["syncResult"]["resources"]
    messages = {result["kind"]: result["message"] for result in results}
    assert ".spec.replica: field not declared in schema" in messages["Deployment"]
    assert messages["Secret"] == "data.pin: must be a string in base64"
    assert "31415926" not in str(app)
    assert kube.find("ConfigMap", "web") is None


def test_a_crd_comes_before_its_objects_and_outlives_the_app(kube, repo, namespace):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "queues.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Queue", "plural": "queues"},
            "versions": [{**version, "subresources": {"status": {}}}],
        },
    }
    repo.publish({"apiVersion": "example.com/v1", "kind": "Queue", "metadata": {"name": "q"}}, crd)
    kube.apply(application("web", namespace, repo.source(), syncPolicy=NO_RETRY))
    settled(kube, "web", health=None)

    stalled = {"type": "Stalled", "status": "True", "message": "the broker is full"}
    kube.patch("Queue", "q", {"status": {"conditions": [stalled]}}, subresource="status")
    health = settled(kube, "web", health="Degraded")["status"]["health"]
    assert health["message"] == "Queue q: the broker is full"

    kube.delete("Application", "web")
    wait_for(lambda: kube.find("Application", "web") is None)
    assert kube.list("Queue") == []
    assert kube.find("CustomResourceDefinition", "queues.example.com")


def test_only_what_is_ours_and_may_go_is_pruned(kube, controller, repo, namespace):
    kept = config_map("kept", sync_options="Prune=false")
    asked = config_map("asked", sync_options="Prune=confirm")
    repo.publish(config_map("web"), config_map("moved"), kept, asked)
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")

    repo.publish()
    refresh(kube, "web")
    condition(kube, "web", "SyncError", "the source renders nothing")
    theirs = {"argocd.argoproj.io/tracking-id": f"other:/ConfigMap:{namespace}/moved"}
    kube.patch("ConfigMap", "moved", {"metadata": {"annotations": theirs}})

    repo.publish(config_map("web"))
    refresh(kube, "web")
    waiting_for(kube, f"approval to delete ConfigMap {namespace}/asked")
    now = {"argocd.argoproj.io/deletion-approved": datetime.now(UTC).isoformat()}
    kube.patch("Application", "web", {"metadata": {"annotations": now}})
    wait_for(lambda: kube.find("ConfigMap", "asked") is None)

    app = settled(kube, "web", sync="OutOfSync")
    assert conditions(app)["PruneWarning"].endswith(f": ConfigMap {namespace}/kept")
    assert kube.find("ConfigMap", "kept") and kube.find("ConfigMap", "moved")
    controller.settle("Application")
    assert "operation" not in kube.get("Application", "web")


def test_force_makes_anew_what_cannot_be_changed(kube, repo, namespace):
    def objects(n):
        once = job("once", image=f"job:{n}", sync_options="Force=true")
        return once, config_map("whole", {f"key{n}": "x"}, sync_options="Replace=true")

    repo.publish(*objects(1))
    kube.apply(application("web", namespace, repo.source(), syncPolicy=NO_RETRY))
    settled(kube, "web")
    kube.patch("ConfigMap", "whole", {"data": {"stray": "x"}})

    second = repo.publish(*objects(2))
    refresh(kube, "web")
    settled(kube, "web", second)
    assert kube.get("Job", "once")["spec"]["template"]["spec"]["containers"][0]["image"] == "job:2"
    assert kube.get("ConfigMap", "whole")["data"] == {"key2": "x"}


def test_a_deletion_runs_its_hooks_and_mirrors_the_waves(kube, controller, repo, namespace):
    repo.publish(
        config_map("first"),
        config_map("last", sync_wave=1),
        config_map("kept", sync_options="Delete=false"),
        job("drain", hook="PreDelete"),
        job("sweep", hook="PostDelete"),
    )
    kube.apply(application("web", namespace, repo.source()))
    settled(kube, "web")
    before = len(controller.writes())

    kube.delete("Application", "web")
    wait_for(lambda: kube.find("Application", "web") is None and not kube.list("Job"))
    order = ["patch jobs drain", "delete configmaps last", "delete configmaps first"]
    order += ["patch jobs sweep"]
    assert [write for write in controller.writes()[before:] if write in order] == order
    assert kube.find("ConfigMap", "kept")


def test_a_project_says_what_where_and_when(kube, repo, namespace, sluice):
    def project(**spec):
        metadata = {"name": "shop"}
        kube.apply(
            {
                "apiVersion": "argoproj.io/v1alpha1",
                "kind": "AppProject",
                "metadata": metadata,
                "spec": spec,
            }
        )

    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    repo.publish(config_map("web"), {**role, "metadata": {"name": namespace}})
    kube.apply(application("web", namespace, repo.source(), project="shop"))
    condition(kube, "web", "InvalidSpecError", "there is no AppProject shop")

    rules = {"sourceRepos": ["*"], "destinations": [{"server": IN_CLUSTER, "namespace": "t*"}]}
    project(**rules)
    condition(
        kube, "web", "ComparisonError", "clusterResourceWhitelist does not allow this ClusterRole"
    )

    always = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["w*"]}
    window = {**always, "timeZone": "Asia/Tokyo", "manualSync": True}
    project(**rules, clusterResourceWhitelist=[{"group": "*", "kind": "*"}], syncWindows=[window])
    condition(kube, "web", "SyncWindowWarning", '"* * * * *" (1h, Asia/Tokyo) is in force')
    settled(kube, "web", sync="OutOfSync", health="Missing", phase=None)
    assert "operationState" not in kube.get("Application", "web")["status"]

    sluice("sync", "application/web")
    settled(kube, "web")
