"""Canaries on a real control plane. The planner's many cases are in test/unit/plan."""

import time

import pytest

from support import examples, rollout, secret, wait_for
from support.releases import CANARIES
from support.rollouts import (
    HALF_THEN_PAUSE,
    HASH,
    healthy,
    images,
    live_pods,
    pod_uids,
    set_image,
    take_template_from_deployment,
)


def webhook(url, **config):
    return {"plugin": {"name": "webhook", "config": {"url": url, **config}}}


def service(name):
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def calls(http_server):
    return [
        (request.json()["event"], request.json()["stepIndex"]) for request in http_server.requests
    ]


def test_the_manuals_example(kube, controller, sluice, http_server):
    (example,) = examples("rollouts.md", title="rollout")
    http_server.reply("/smoke-tests")
    controller.start(*CANARIES)
    healthy(kube, example.replace("http://checks.example", http_server.url))

    set_image(kube, "cart:2", "cart")
    kube.wait_for("Rollout", "cart", phase="Paused", currentStepIndex=2)
    assert images(kube, "cart") == {"cart:1": 3, "cart:2": 1}
    assert http_server.requests[0].json()["images"] == {"main": "cart:2"}

    sluice("promote", "rollout/cart")
    kube.wait_for("Rollout", "cart", phase="Healthy")
    assert images(kube, "cart") == {"cart:2": 4}
    controller.settle("Rollout", "cart")


def test_a_step_keeps_its_id_across_a_kill_and_is_undone(kube, controller, sluice, http_server):
    steps = [
        {"setWeight": 50},
        webhook(http_server.reply("/a")),
        webhook(http_server.reply("/b", 202, {"message": "still testing"}), interval="1s"),
    ]
    controller.start(*CANARIES)
    healthy(kube, rollout(steps=steps))
    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", message="step 3/3 (plugin webhook): still testing")

    controller.restart()
    polled = len(http_server.requests)
    wait_for(lambda: len(http_server.requests) > polled)
    sluice("abort", "rollout/web")
    wait_for(lambda: images(kube) == {"web:1": 2})
    wait_for(lambda: calls(http_server)[-2:] == [("abort", 2), ("abort", 2)])
    http_server.reply("/b")
    wait_for(lambda: calls(http_server)[-2:] == [("abort", 2), ("abort", 1)])
    assert len({request.json()["executionId"] for request in http_server.requests}) == 2

    sluice("retry", "rollout/web")
    kube.wait_for("Rollout", "web", phase="Healthy")
    assert len({request.json()["executionId"] for request in http_server.requests}) == 4


def test_a_foreground_deletion_terminates_the_step(kube, controller, http_server):
    controller.start(*CANARIES)
    steps = [webhook(http_server.reply("/a", 202))]
    healthy(kube, rollout(steps=steps, pod={"stop-after": "20s"}))
    set_image(kube, "web:2")
    wait_for(lambda: calls(http_server))
    kube.delete("Rollout", "web", propagationPolicy="Foreground")
    wait_for(lambda: ("terminate", 0) in calls(http_server))


def test_plugin_steps_get_their_secrets_and_run_once_each(kube, controller, http_server):
    reference = {"secretKeyRef": {"name": "hook", "key": "url"}}
    kube.apply(secret("hook", url=http_server.reply("/check")))
    controller.start(*CANARIES)
    healthy(kube, rollout(steps=[*[webhook(reference)] * 10, {"pause": {}}]))

    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", phase="Paused", currentStepIndex=10)
    assert calls(http_server) == [("run", index) for index in range(10)]


def test_a_failed_analysis_aborts_and_says_why(kube, controller, http_server):
    url = http_server.reply("/errors", body={"rate": 0.5})
    kube.apply(f"""
        apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {{name: errors}}
        spec:
          metrics:
            - name: error-rate
              successCondition: result.rate < 0.1
              provider: {{web: {{url: "{url}"}}}}
    """)
    controller.start(*CANARIES)
    healthy(
        kube,
        rollout(
            steps=[{"setWeight": 50}, {"analysis": {"templates": [{"templateName": "errors"}]}}]
        ),
    )
    set_image(kube, "web:2")
    message = kube.wait_for("Rollout", "web", phase="Degraded")["status"]["message"]
    assert "step 2/2 (analysis)" in message and "error-rate" in message
    wait_for(lambda: images(kube) == {"web:1": 2})
    controller.settle("Rollout")


@pytest.mark.parametrize("typo", [{"stableService": "lvie"}, {"stableServce": "live"}])
def test_a_refused_spec_leaves_the_services_as_they_are(kube, controller, sluice, typo):
    def selected():
        return kube.get("Service", "live")["spec"]["selector"].get(HASH)

    def change(canary):
        kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": canary}}})

    kube.apply(service("live"))
    controller.start(*CANARIES)
    manifest = rollout(steps=HALF_THEN_PAUSE, canary={"stableService": "live"})
    stable = healthy(kube, manifest)["status"]["stableRS"]
    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", phase="Paused")

    change({"stableService": None, **typo})
    kube.wait_for("Rollout", "web", phase="Degraded")
    controller.settle("Service", "live", planner="rollout")
    assert selected() == stable
    assert "spec.strategy.canary.stableServ" in sluice("promote", "rollout/web", check=False).stderr

    change(dict.fromkeys(typo))
    wait_for(lambda: not selected())
    wait_for(lambda: "RestoreService" in [event["reason"] for event in kube.events("live")])


def test_services_and_pod_metadata_follow_the_roles(kube, controller, sluice):
    def selected(name):
        return kube.get("Service", name)["spec"]["selector"].get(HASH)

    def roles():
        return {
            (
                pod["spec"]["containers"][0]["image"],
                pod["metadata"]["labels"].get("role"),
                pod["metadata"]["labels"].get("new"),
            )
            for pod in live_pods(kube)
        }

    kube.apply(service("stable"))
    kube.apply(service("canary"))
    canary = {
        "stableService": "stable",
        "canaryService": "canary",
        "stableMetadata": {"labels": {"role": "stable"}},
        "canaryMetadata": {"labels": {"role": "canary", "new": "yes"}},
        "antiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": {"weight": 7}},
    }
    controller.start(*CANARIES)
    old = healthy(kube, rollout(steps=HALF_THEN_PAUSE, canary=canary))["status"]["stableRS"]
    set_image(kube, "web:2")
    new = kube.wait_for("Rollout", "web", phase="Paused")["status"]["currentPodHash"]
    wait_for(lambda: (selected("stable"), selected("canary")) == (old, new))
    assert roles() == {("web:1", "stable", None), ("web:2", "canary", "yes")}
    (first,) = kube.list("Pod", labels=f"{HASH}={new}")
    assert old in str(first["spec"]["affinity"]["podAntiAffinity"])

    sluice("promote", "rollout/web")
    kube.wait_for("Rollout", "web", phase="Healthy")
    assert roles() == {("web:2", "stable", None)}
    assert first["metadata"]["uid"] in pod_uids(kube)
    wait_for(lambda: selected("stable") == new)

    sluice("undo", "rollout/web")
    kube.wait_for("Rollout", "web", phase="Paused", currentPodHash=old)
    sluice("abort", "rollout/web")
    wait_for(lambda: selected("canary") == new)

    kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": {"canaryService": None}}}})
    wait_for(lambda: selected("canary") is None)
    kube.delete("Rollout", "web")
    wait_for(lambda: selected("stable") is None)


def test_a_restart_and_a_scale_down_share_max_unavailable(kube, controller, sluice):
    controller.start(*CANARIES)
    canary = {"maxUnavailable": 1}
    healthy(kube, rollout(replicas=6, canary=canary, pod={"ready-after": "300ms"}))
    old, ready = pod_uids(kube), pod_uids(kube)
    born = max(pod["metadata"]["creationTimestamp"] for pod in live_pods(kube))
    wait_for(lambda: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) > born)

    changes = kube.watch("Pod")
    sluice("restart", "rollout/web")
    kube.patch("Rollout", "web", {"spec": {"replicas": 4}})
    for change, pod in changes:
        conditions = pod["status"].get("conditions", [])
        serves = any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)
        gone = change == "DELETED" or "deletionTimestamp" in pod["metadata"]
        (ready.add if serves and not gone else ready.discard)(pod["metadata"]["uid"])
        assert len(ready) >= 3
        if len(ready) == 4 and not ready & old:
            break
    assert "restartedAt" in kube.wait_for("Rollout", "web", phase="Healthy")["status"]


def test_a_restart_obeys_a_disruption_budget(kube, controller):
    budget = {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}
    kube.apply(
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "web"},
            "spec": budget,
        }
    )
    controller.start(*CANARIES)
    healthy(kube, rollout())
    old = pod_uids(kube)
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
    kube.patch("Rollout", "web", {"spec": {"restartAt": soon}})
    kube.wait_for("Rollout", "web", lambda web: "disruption budget" in web["status"]["message"])
    assert pod_uids(kube) == old

    kube.delete("PodDisruptionBudget", "web")
    kube.wait_for("Rollout", "web", phase="Healthy", restartedAt=soon)
    assert not pod_uids(kube) & old


def test_a_rollout_takes_over_from_a_deployment(kube, controller, sluice, http_server):
    manifest = rollout(steps=[webhook(http_server.reply("/check")), *HALF_THEN_PAUSE])
    take_template_from_deployment(kube, manifest, replicas=2, scaleDown="progressively")
    controller.start(*CANARIES)
    healthy(kube, manifest)
    wait_for(lambda: kube.get("Deployment", "web")["spec"]["replicas"] == 0)

    set_image(kube, "web:2", kind="Deployment")
    kube.wait_for("Rollout", "web", phase="Paused")
    assert http_server.requests[0].json()["images"] == {"main": "web:2"}
    sluice("undo", "rollout/web")
    kube.wait_for("Rollout", "web", phase="Healthy")
    wait_for(lambda: images(kube) == {"web:1": 2})
    assert "template" not in kube.get("Rollout", "web")["spec"]


def test_scaling_works_in_mid_release(sandbox, namespace, kube, controller):
    controller.start(*CANARIES)
    healthy(kube, rollout(replicas=4, steps=[{"setWeight": 25}, {"pause": {}}]))
    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", phase="Paused")
    for replicas in (12, 2, 8):
        sandbox.cluster.kubectl("scale", "-n", namespace, "rollout/web", f"--replicas={replicas}")
    kube.wait_for("Rollout", "web", HPAReplicas=8, selector="app=web", currentStepIndex=1)
    wait_for(lambda: images(kube) == {"web:1": 6, "web:2": 2})


def test_what_cannot_run_is_named_and_harms_nothing(kube, controller):
    controller.start(*CANARIES)
    healthy(kube, rollout())
    pods = pod_uids(kube)

    kube.apply(rollout(image="web:2", canary={"trafficRouting": {"smi": {}}}))
    kube.wait_for(
        "Rollout",
        "web",
        message="InvalidSpec: spec.strategy.canary.trafficRouting.smi: is not supported. SMI is "
        "archived. Use Gateway API, as plugins: {argoproj-labs/gatewayAPI: ...}",
    )
    controller.settle("Rollout")

    for image in ("web:1", "web:2"):
        broken = rollout(image=image, canary={"maxUnavailable": 1})
        broken["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 70000}]
        kube.apply(broken)
        kube.wait_for("Rollout", "web", lambda web: "70000" in web["status"]["message"])
    # The refused ReplicaSet is tried again and again, so the controller never comes to rest.
    tried = len(controller.writes())
    wait_for(lambda: len(controller.writes()) >= tried + 2)
    assert pod_uids(kube) == pods


def test_a_server_side_apply_can_empty_the_canary_and_other_objects(kube, controller):
    controller.start(*CANARIES)
    healthy(kube, rollout(steps=HALF_THEN_PAUSE, rollbackWindow={"revisions": 1}))
    healthy(kube, rollout(image="web:2", rollbackWindow={}))
    assert images(kube) == {"web:2": 2}


def test_a_rollout_that_is_made_again_adopts_its_pods(kube, controller):
    controller.start(*CANARIES)
    healthy(kube, rollout())
    pods = pod_uids(kube)
    kube.delete("Rollout", "web", propagationPolicy="Orphan")
    wait_for(lambda: not kube.find("Rollout", "web"))
    healthy(kube, rollout())
    assert pod_uids(kube) == pods
