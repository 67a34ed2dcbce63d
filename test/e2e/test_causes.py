"""What is stuck says why and what to do next, from the pod up to the set."""

import json
import re

import pytest

from sluice_sandbox.testing import rollout, wait_for
from support.applications import NO_RETRY, Manifests, application, deployment, job, refresh, settled
from support.stuck import CAUSES, ten_ways
from support.waves import application_set, listed, step
from support.waves import release as release_of_set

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
    def status(name):
        return sluice("status", name).stdout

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

        sluice("rollback", "appset/metric")
        assert sluice("status", "appset/metric", "--wait", check=False).returncode == 1
        text = wait_for(
            lambda: re.search(r"metric +RolledBack.*", status("appset/metric"), re.DOTALL)
        )[0]
        assert re.match(r"metric +RolledBack +runs \w+, wanted \w+\n", text)
        assert "the value 0.37" in text.splitlines()[1]
        assert re.search(r"metric errors +Failed +0 of 1 passed, last 0.37", text)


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
        release_of_set(kube, "Halted", words="cannot pull the image web:2-error")["message"]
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
        policy = NO_RETRY
        kube.apply(application(name, kube.namespace, repo.source(name), syncPolicy=policy))

    app = settled(kube, "failing", sync=None, health=None, phase="Failed")
    assert "in the container main (exit code 7)" in app["status"]["operationState"]["message"]
    words = f"no pod can be created in the namespace {kube.namespace}: no PriorityClass"
    kube.wait_for(
        "Application", "refused", lambda a: words in a["status"]["operationState"]["message"]
    )


def test_an_abort_at_the_deadline_keeps_the_cause(release):
    release.create({"setWeight": 50}, progressDeadlineSeconds=4, progressDeadlineAbort=True)
    release.start("web:2-error")
    assert "cannot pull the image web:2-error" in release.wait_until_aborted()["message"]


@pytest.mark.apply_role
def test_what_a_person_has_rolled_back_shows_what_runs(kube, controller, sluice, release, tmp_path):
    repo = Manifests(tmp_path)
    first = repo.publish(deployment("shop", "shop:1"))
    release.create()
    kube.apply(application("web", kube.namespace, repo.source()))
    settled(kube, "web", first)
    second = repo.publish(deployment("shop", "shop:2"))
    refresh(kube, "web")
    settled(kube, "web", second)
    release.start("web:2")
    release.wait_until_healthy()

    for name, runs, wanted in [("app/web", first[:8], second[:8]), ("ro/web", "web:1", "web:2")]:
        sluice("rollback", name, "--to", runs.removeprefix("web:"))
        waited = sluice("status", name, "--wait", "-ojson", check=False)
        node = json.loads(waited.stdout)
        assert (node["phase"], node["detail"]) == ("RolledBack", f"runs {runs}, wanted {wanted}")
        assert ": sluice retry " in node["next"]
        assert waited.returncode == 1
