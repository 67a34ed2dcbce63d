"""What is stuck says why and what to do next, from the pod up to the set."""

import json
import re

import pytest
from sluice_sandbox.testing import rollout, wait_for
from support.applications import Manifests, application, deployment, job, settled
from support.stuck import CAUSES, ten_ways
from support.waves import application_set, listed, release, step

SINCE = re.compile(r"\(since \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\)")
BY_PODS = ["image", "crash", "probe", "quota", "admission", "hook"]
NEXT = {
    "image": "To see more: kubectl describe pod image-",
    "crash": "To see more: kubectl logs crash-",
    "probe": "To see more: kubectl describe pod probe-",
    "quota": "To see more: kubectl describe namespace ",
    "admission": "To see more: kubectl describe namespace ",
    "hook": "To see more: kubectl describe pod migrate-",
    "plugin": "To see the plugin's output: sluice plugin logs rollout/plugin -n ",
    "metric": ": sluice ",
    "window": "edit syncWindows",
    "dead-cluster": "Bring the cluster back",
}


def lists_of_pods(controller):
    return [
        event["requestURI"]
        for event in controller.requests()
        if event.get("objectRef", {}).get("resource") == "pods"
        and event["verb"] in ("list", "watch")
    ]


@pytest.mark.apply_role
def test_ten_ways_of_being_stuck_are_explained_in_three_lines(
    kube, controller, sluice, cluster, http_server, tmp_path
):
    with ten_ways(kube, controller, http_server, tmp_path):
        assert len(kube.list("Application")) == 200
        for way, cause in CAUSES.items():
            objects = [(f"appset/{way}", kube.namespace), (f"app/{way}-staging", kube.namespace)]
            if way in ("crash", "plugin", "metric"):
                objects.append((f"rollout/{way}", f"{kube.namespace}-{way}"))
            for name, namespace in objects:
                text = sluice("status", name, "-n", namespace).stdout
                state, why, next_step = text.splitlines()[:3]
                assert state[0] in "✖‖", text
                assert cause in why, text
                assert way not in BY_PODS or SINCE.search(why), text
                assert NEXT[way] in next_step, text
                assert not re.search(r"`|CanaryPauseStep|:\d\d\.\d+Z", text), text

        listing = sluice("status").stdout
        rows = re.findall(r"^(\S) (\S+)", listing, re.MULTILINE)
        assert {name for _, name in rows[:10]} == {f"applicationset/{way}" for way in CAUSES}
        assert {sign for sign, _ in rows[10:]} == {"✔"}
        assert all(cause in listing for cause in CAUSES.values())

        # The advice is a command that runs.
        for way in ("image", "quota", "plugin"):
            advice = json.loads(sluice("status", f"appset/{way}", "-ojson").stdout)["next"]
            program, *args = advice.splitlines()[0].partition(": ")[2].split()
            {"sluice": sluice, "kubectl": cluster.kubectl}[program](*args)

        # Only the workloads that are stuck were looked at, a page at a time.
        asked = lists_of_pods(controller)
        assert all("limit=" in uri and "watch" not in uri for uri in asked), asked
        namespaces = {re.search(r"namespaces/([^/]+)/", uri)[1] for uri in asked}
        assert namespaces == {f"{kube.namespace}-{w}" for w in ("image", "crash", "probe", "hook")}


def test_a_failed_release_names_the_cause_in_another_cluster(
    kube, controller, sluice, remotes, tmp_path
):
    (east,) = remotes("east")
    kube.apply(east.secret())
    repo = Manifests(tmp_path)
    workload = deployment("web", "web:2-error")
    workload["spec"]["progressDeadlineSeconds"] = 8
    repo.publish(workload)
    controller.start()
    there = {"name": "east", "namespace": kube.namespace}
    source = repo.source(targetRevision="main")
    kube.apply(application_set(listed(web="a"), source, there, [step("a")]))

    assert SINCE.search(
        release(kube, "Halted", words="cannot pull the image web:2-error")["message"]
    )
    assert "To see more, in the cluster east: kubectl describe pod web-" in (
        sluice("status", "app/web").stdout
    )
    assert not lists_of_pods(controller)


def test_a_rollouts_deadline_names_the_cause_and_a_restart_writes_nothing(kube, controller):
    controller.start()
    kube.apply(rollout(image="web:1-error", progressDeadlineSeconds=4))
    status = kube.wait_for("Rollout", "web", phase="Degraded")["status"]
    assert re.match("ProgressDeadlineExceeded: .*cannot pull the image", status["message"])

    controller.settle("Rollout")
    writes, lists = len(controller.writes()), len(lists_of_pods(controller))
    controller.restart()
    wait_for(lambda: len(lists_of_pods(controller)) > lists)
    controller.settle("Rollout")
    assert controller.writes()[writes:] == []


@pytest.mark.apply_role
def test_a_hook_that_fails_or_gets_no_pod_says_why(kube, controller, tmp_path):
    repo = Manifests(tmp_path)
    refused = job("refused", hook="PreSync")
    refused["spec"]["template"]["spec"]["priorityClassName"] = "nobody"
    failing = job("failing", {"exit-code": 7}, hook="PreSync")
    repo.publish(
        files={
            **{f"{name}/web.yaml": deployment(name) for name in ("refused", "failing")},
            "refused/hook.yaml": refused,
            "failing/hook.yaml": failing,
        }
    )
    controller.start()
    for name in ("refused", "failing"):
        policy = {"retry": {"limit": 0}}
        kube.apply(application(name, kube.namespace, repo.source(name), syncPolicy=policy))

    app = settled(kube, "failing", sync=None, health=None, phase="Failed")
    assert "in the container main (exit code 7)" in app["status"]["operationState"]["message"]
    words = f"no pod can be created in the namespace {kube.namespace}: no PriorityClass"
    kube.wait_for(
        "Application", "refused", lambda a: words in a["status"]["operationState"]["message"]
    )
