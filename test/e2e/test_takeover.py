"""Rollouts in the states that Argo Rollouts leaves them in. The objects are made here, with hashes
that Sluice would never compute, and nothing of its own on them."""

from support import rollout, wait_for
from support.api_proxy import ApiProxy
from support.releases import CANARIES
from support.rollouts import HASH, images, pod_uids
from support.takeover import leave, now, owned_by

ANALYSIS = {"analysis": {"templates": [{"templateName": "errors"}]}}


def test_every_state_is_carried_on_with_the_same_pods(kube, controller, sluice, http_server):
    metric = {
        "name": "errors",
        "provider": {"web": {"url": http_server.reply("/errors", 200, "1")}},
    }
    argo = {"apiVersion": "argoproj.io/v1alpha1"}
    kube.apply(
        {
            **argo,
            "kind": "AnalysisTemplate",
            "metadata": {"name": "errors"},
            "spec": {"metrics": [metric]},
        }
    )
    plugin = {"plugin": {"name": "webhook", "config": {"url": http_server.reply("/hook", 202)}}}
    steps = [{"setWeight": 50}, {"pause": {}}, ANALYSIS, plugin, {"pause": {}}]

    leave(kube, "healthy", [2], steps, currentStepIndex=5)
    pause = [{"reason": "CanaryPauseStep", "startTime": now()}]
    leave(
        kube,
        "paused",
        [1, 1],
        steps,
        currentStepIndex=1,
        controllerPause=True,
        pauseConditions=pause,
    )
    leave(kube, "aborted", [2, 0], steps, currentStepIndex=0, abort=True, abortedAt=now())
    entry = {"index": 3, "name": "webhook", "operation": "Run", "phase": "Running", "executions": 4}
    entry |= {"startedAt": now(), "updatedAt": now(), "backoff": "1s"}
    leave(
        kube, "calling", [1, 1], steps, currentStepIndex=3, canary={"stepPluginStatuses": [entry]}
    )
    record = {"currentStepAnalysisRunStatus": {"name": "measuring-run", "status": "Running"}}
    owner = leave(kube, "measuring", [1, 1], steps, currentStepIndex=2, canary=record)
    labels = {HASH: "old2", "rollout-type": "Step", "step-index": "2"}
    metadata = owned_by(owner, "measuring-run", labels, 2)
    kube.create(
        {**argo, "kind": "AnalysisRun", "metadata": metadata, "spec": {"metrics": [metric]}}
    )
    names = ("healthy", "paused", "aborted", "calling", "measuring")
    before = {name: pod_uids(kube, name) for name in names}

    controller.start(*CANARIES)
    kube.wait_for("Rollout", "healthy", phase="Healthy", currentPodHash="old1")
    kube.wait_for("Rollout", "paused", phase="Paused", currentStepIndex=1, pauseConditions=pause)
    kube.wait_for("Rollout", "aborted", phase="Degraded", currentPodHash="old2")
    kube.wait_for("Rollout", "measuring", currentStepIndex=3)
    kube.wait_for(
        "Rollout",
        "calling",
        lambda it: it["status"]["canary"]["stepPluginStatuses"][0]["executions"] > 4,
        currentStepIndex=3,
    )
    assert {name: pod_uids(kube, name) for name in names} == before
    assert len(kube.list("AnalysisRun")) == 1
    assert len(kube.list("ReplicaSet")) == 9

    sluice("promote", "--full", "rollout/paused")
    kube.wait_for("Rollout", "paused", phase="Healthy", stableRS="old2")


def argo_lease(kube):
    name = "argo-rollouts-controller-lock"
    held = {"holderIdentity": "argo_1", "leaseDurationSeconds": 3600, "renewTime": now(".000000Z")}
    metadata = {"name": name}
    kube.create(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": metadata,
            "spec": held,
        }
    )
    return name


def test_a_failed_poll_of_argos_lease_does_not_end_it(sandbox, kube, controller):
    name = argo_lease(kube)
    kube.apply(rollout())
    with ApiProxy(sandbox.cluster, controller) as proxy:
        try:
            controller.start(*CANARIES)
            wait_for(lambda: kube.events("web")[0]["reason"] == "ManagedByArgoRollouts")
            proxy.fail_reads("/apis/coordination.k8s.io/v1/leases")
            wait_for(lambda: len(proxy.failed) >= 2)
            controller.settle("Rollout")
            assert "status" not in kube.get("Rollout", "web")
        finally:
            controller.stop()
            kube.delete("Lease", name)


def test_a_live_argo_controller_is_left_alone(kube, controller):
    name = argo_lease(kube)
    try:
        kube.apply(rollout())
        controller.start(*CANARIES)
        wait_for(lambda: kube.events("web")[0]["reason"] == "ManagedByArgoRollouts")
        controller.settle("Rollout")
        assert "status" not in kube.get("Rollout", "web")
    finally:
        kube.delete("Lease", name)
    kube.wait_for("Rollout", "web", phase="Healthy")
    assert images(kube) == {"web:1": 2}
