"""Rollouts when the controller was down, the spec is broken, or the API server refuses a write."""

import json
import time
from contextlib import contextmanager
from datetime import datetime

import pytest

from sluice_sandbox import ApiError
from support import rollout, wait_for
from support.api_proxy import ApiProxy
from support.releases import CANARIES, command
from support.rollouts import (
    HALF_THEN_PAUSE,
    healthy,
    images,
    set_image,
    take_template_from_deployment,
)
from support.upgrade_states.pods import steer

WATCHED = {"analysis": {"templates": [{"templateName": "errors"}]}}
LONG_PAUSE = {"pause": {"duration": "1h"}}


def analysis_template(**metric):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AnalysisTemplate",
        "metadata": {"name": "errors"},
        "spec": {"metrics": [{"name": "errors", **metric}]},
    }


def pause_a_release(kube, steps=HALF_THEN_PAUSE, **options):
    healthy(kube, rollout(steps=steps, **options))
    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", phase="Paused")


def let_the_pause_run_out(kube):
    long_ago = {"reason": "CanaryPauseStep", "startTime": "2020-01-01T00:00:00Z"}
    command(kube, "web", pauseConditions=[long_ago])


def wait_for_the_end(kube):
    ended = kube.wait_for(
        "Rollout", "web", lambda web: web["status"]["phase"] in ("Healthy", "Degraded")
    )
    return ended["status"]


def tones(sluice, kind):
    tree = json.loads(sluice("status", "rollout/web", "-ojson").stdout)
    return [node["tone"] for node in tree["children"] if node["kind"] == kind]


def test_a_restart_does_not_promote_past_a_metric_that_turned_bad(kube, controller, http_server):
    provider = {"web": {"url": http_server.reply("/errors", body={"rate": 0})}}
    kube.apply(
        analysis_template(interval="1s", successCondition="result.rate == 0", provider=provider)
    )
    controller.start(*CANARIES)
    pause_a_release(kube, [{"setWeight": 100}, LONG_PAUSE], canary=WATCHED)
    wait_for(lambda: kube.list("AnalysisRun")[0]["status"]["metricResults"][0]["successful"])

    controller.kill()
    http_server.reply("/errors", body={"rate": 1})
    let_the_pause_run_out(kube)
    last = kube.list("AnalysisRun")[0]["status"]["metricResults"][0]["measurements"][-1]
    measured = datetime.fromisoformat(last["finishedAt"].replace("Z", "+00:00")).timestamp()
    wait_for(lambda: time.time() > measured + 1, "the next measurement to be due")
    controller.restart()
    assert "background analysis" in wait_for_the_end(kube).get("message", "")
    wait_for(lambda: images(kube) == {"web:1": 2})


def test_a_restart_does_not_promote_past_a_job_that_failed(kube, controller):
    pod = rollout("check", pod={"run-for": "1h", "exit-code": 1})["spec"]["template"]
    pod["spec"]["restartPolicy"] = "Never"
    kube.apply(analysis_template(provider={"job": {"spec": {"backoffLimit": 0, "template": pod}}}))
    controller.start(*CANARIES)
    pause_a_release(kube, [{"setWeight": 100}, LONG_PAUSE], canary=WATCHED)
    wait_for(lambda: images(kube, "check"))

    controller.kill()
    steer(kube, "check", "run-for", "0s")
    wait_for(lambda: "Failed" in [c["type"] for c in kube.list("Job")[0]["status"]["conditions"]])
    let_the_pause_run_out(kube)
    controller.restart()
    assert "background analysis" in wait_for_the_end(kube).get("message", "")
    wait_for(lambda: images(kube) == {"web:1": 2})


def test_a_timed_pause_waits_for_the_canarys_pods(kube, controller):
    controller.start(*CANARIES)
    pause_a_release(kube, [{"setWeight": 50}, LONG_PAUSE, {"setWeight": 100}])
    steer(kube, "web", "ready", "false")
    wait_for(lambda: not kube.get("Rollout", "web")["status"].get("availableReplicas"))

    let_the_pause_run_out(kube)
    status = kube.wait_for("Rollout", "web", phase="Progressing")["status"]
    assert status["currentStepIndex"] == 1
    assert "only 0 of 1 canary pods are available" in status["message"]
    assert images(kube) == {"web:1": 1, "web:2": 1}

    steer(kube, "web", "ready", "true")
    kube.wait_for("Rollout", "web", phase="Healthy")


@contextmanager
def policy_against_updates(kube, image):
    """The API server refuses each update of a ReplicaSet of that image, in the test's namespace."""
    name = kube.namespace
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["replicasets"]}
    constraints = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        "resourceRules": [{**rule, "operations": ["UPDATE"]}],
    }
    check = {
        "expression": f"object.spec.template.spec.containers[0].image != '{image}'",
        "message": f"{image} has a known CVE",
    }
    policy = {"matchConstraints": constraints, "validations": [check]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    kube.apply({**head, "kind": "ValidatingAdmissionPolicy", "spec": policy})
    kube.apply({**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def is_in_force():
        try:
            for each in kube.list("ReplicaSet"):
                kube.patch("ReplicaSet", each["metadata"]["name"], {})
        except ApiError as error:
            return "known CVE" in str(error)
        return False

    try:
        wait_for(is_in_force)
        yield
    finally:
        kube.delete("ValidatingAdmissionPolicyBinding", name)
        kube.delete("ValidatingAdmissionPolicy", name)


def test_an_abort_that_is_refused_says_so_and_gets_no_tick(kube, controller, sluice):
    controller.start(*CANARIES)
    pause_a_release(kube)
    with policy_against_updates(kube, "web:1"):
        sluice("abort", "rollout/web")
        kube.wait_for("Rollout", "web", lambda web: "CVE" in web["status"]["message"], timeout=30)
        assert images(kube) == {"web:1": 1, "web:2": 1}
        assert sorted(tones(sluice, "ReplicaSet")) == ["bad", "busy"]

    wait_for(lambda: images(kube) == {"web:1": 2})
    kube.wait_for("Rollout", "web", lambda web: "CVE" not in web["status"]["message"])


@pytest.mark.parametrize("verb", ["abort", "undo"])
def test_the_way_back_is_open_after_a_typo_in_the_steps(kube, controller, sluice, verb):
    def set_steps(steps):
        kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": {"steps": steps}}}})

    controller.start(*CANARIES)
    pause_a_release(kube)
    set_steps([*HALF_THEN_PAUSE, {"pause": {"duration": "10x"}}])
    kube.wait_for("Rollout", "web", phase="Degraded")

    sluice(verb, "rollout/web")
    wait_for(lambda: images(kube) == {"web:1": 2})
    message = kube.get("Rollout", "web")["status"]["message"]
    assert message.startswith("RolloutAborted") and "10x" in message

    set_steps([*HALF_THEN_PAUSE, {"pause": {"duration": "10s"}}])
    kube.wait_for("Rollout", "web", phase="Degraded" if verb == "abort" else "Healthy")
    assert images(kube) == {"web:1": 2}


@pytest.mark.parametrize("verb", ["abort", "undo"])
def test_the_way_back_is_open_after_the_workload_is_deleted(kube, controller, sluice, verb):
    controller.start(*CANARIES)
    healthy(kube, take_template_from_deployment(kube, rollout(steps=HALF_THEN_PAUSE)))
    set_image(kube, "web:2", kind="Deployment")
    kube.wait_for("Rollout", "web", phase="Paused")
    kube.delete("Deployment", "web")
    kube.wait_for("Rollout", "web", phase="Degraded")

    sluice(verb, "rollout/web")
    wait_for(lambda: images(kube) == {"web:1": 2}, timeout=30)


def test_a_status_that_names_a_step_of_no_steps_crashes_nothing(kube, controller):
    controller.start(*CANARIES)
    healthy(kube, rollout())
    kube.patch("Rollout", "web", {"spec": {"paused": True}})
    set_image(kube, "web:2")
    kube.wait_for("Rollout", "web", phase="Paused")
    wait_for(lambda: len(kube.list("ReplicaSet")) == 2)

    (new,) = [each for each in kube.list("ReplicaSet") if not each["spec"]["replicas"]]
    record = {"name": f"{new['metadata']['name']}-2-0", "status": "Running"}
    command(kube, "web", canary={"currentStepAnalysisRunStatus": record})
    controller.settle("Rollout")
    kube.patch("Rollout", "web", {"spec": {"paused": False}})
    kube.wait_for("Rollout", "web", phase="Healthy")


def test_the_event_of_an_abort_outlives_a_conflict_on_a_replica_set(
    sandbox, kube, controller, sluice
):
    with ApiProxy(sandbox.cluster, controller) as proxy:
        try:
            controller.start(*CANARIES)
            pause_a_release(kube)
            proxy.hold("replicasets")
            sluice("abort", "rollout/web")
            wait_for(lambda: proxy.held)
            name = proxy.held[0].rpartition("/")[2]
            kube.patch("ReplicaSet", name, {"spec": {"minReadySeconds": 1}})
            proxy.release()
            wait_for(lambda: images(kube) == {"web:1": 2})
            assert proxy.late[0] in (409, 422)
            wait_for(
                lambda: "RolloutAborted" in [e["reason"] for e in kube.events("web")], timeout=30
            )
        finally:
            proxy.release()
            controller.stop()


def test_only_steps_that_passed_get_a_tick(kube, controller, sluice):
    controller.start(*CANARIES)
    pause_a_release(kube, [{"setWeight": 50}, LONG_PAUSE, {"pause": {}}, {"setWeight": 75}])
    sluice("promote", "rollout/web")
    kube.wait_for("Rollout", "web", phase="Paused", currentStepIndex=2)
    sluice("promote", "rollout/web", "--full")
    sluice("status", "rollout/web", "--wait")
    assert tones(sluice, "Step") == ["good", "idle", "idle", "idle"]


@pytest.mark.parametrize("change", ["edited", "deleted", "pods unready"])
def test_healthy_is_not_said_of_what_has_changed_since(kube, controller, sluice, change):
    controller.start(*CANARIES)
    healthy(kube, take_template_from_deployment(kube, rollout()))
    sluice("status", "rollout/web", "--wait")

    controller.stop()
    if change == "edited":
        set_image(kube, "web:2", kind="Deployment")
    elif change == "deleted":
        kube.delete("Deployment", "web")
    else:
        steer(kube, "web", "ready", "false")
        wait_for(lambda: not any(s["status"].get("readyReplicas") for s in kube.list("ReplicaSet")))
    waited = sluice("status", "rollout/web", "--wait", "--timeout=2s", check=False)
    assert waited.returncode == 1 and "has not yet seen" in waited.stdout
