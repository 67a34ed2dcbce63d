"""The calls that a plugin gets as a release passes, waits, fails or is overruled."""

import itertools
import json

import pytest

from support import wait_for
from support.releases import CANARIES, command, release, wait_for_message, wait_until_released
from support.unruly import Unruly

STATE = '{"ticket": 412}'


@pytest.fixture
def plugin(controller, tmp_path):
    unruly = Unruly(tmp_path)
    entry = unruly.entry(errorBackoff="100ms", minRequeue="50ms", defaultRequeue="1h")
    controller.start(*CANARIES, config={"stepPlugins": [entry], "metricProviderPlugins": [entry]})
    return unruly


def operations(status):
    steps = status["canary"]["stepPluginStatuses"]
    return [(step["index"], step["operation"], step.get("phase")) for step in steps]


def canary_status(kube):
    return kube.get("Rollout", "web")["status"]


def test_a_running_step_is_called_again_with_its_state(plugin, kube):
    release(kube, plugin.answering("RUNNING", requeue_after_ms=200, status_json=STATE))
    wait_for(lambda: len(plugin.events("Run")) >= 3)
    first, *later = runs = plugin.events("Run")

    assert "status_json" not in first
    assert all(json.loads(run["status_json"]) == json.loads(STATE) for run in later)
    assert all(b["at"] - a["at"] >= 0.19 for a, b in itertools.pairwise(runs))
    shown = json.loads(first["resource"]["json"])["status"]
    assert operations(shown) == [(0, "Run", None)], "recorded before its first call"
    assert (first["stable_revision"], first["new_revision"]) == (
        shown["stableRS"],
        shown["currentPodHash"],
    )

    (step,) = wait_for_message(kube, "acme/unruly", "v1")["canary"]["stepPluginStatuses"]
    assert step.pop("startedAt")
    assert step.pop("updatedAt")
    assert step.pop("executions") >= 2
    assert step["status"].pop("sluice.dev/step") == {"config": json.loads(first["config_json"])}
    assert step == {
        "index": 0,
        "name": "acme/unruly",
        "operation": "Run",
        "phase": "Running",
        "message": "v1",
        "backoff": "200ms",
        "status": json.loads(STATE),
    }


@pytest.mark.parametrize("how", ["full promotion", "skipped step", "newer revision"])
def test_an_unfinished_step_is_terminated(plugin, kube, how):
    release(kube, plugin.step(), plugin.answering("RUNNING", status_json=STATE))
    wait_for(lambda: operations(canary_status(kube))[1] == (1, "Run", "Running"))
    run = plugin.events("Run")[1]

    if how == "newer revision":
        image = {"containers": [{"name": "main", "image": "web:3"}]}
        kube.patch("Rollout", "web", {"spec": {"template": {"spec": image}}})
        wait_for(lambda: len(plugin.events("Run")) == 4)
        assert plugin.events("Run")[3]["execution_id"] != run["execution_id"]
        assert plugin.events("Run", "Terminate")[2]["event"] == "Terminate"
    else:
        command(
            kube, **{"promoteFull": True} if how == "full promotion" else {"currentStepIndex": 2}
        )
        wait_until_released(kube)
        wait_for(lambda: (1, "Terminate", "Successful") in operations(canary_status(kube)))

    (terminate,) = plugin.events("Terminate", "Abort")
    assert terminate["reason"]
    assert json.loads(terminate["status_json"]) == json.loads(STATE)
    for field in ("execution_id", "step_index", "stable_revision", "new_revision", "config_json"):
        assert terminate[field] == run[field]


def test_a_failed_step_undoes_those_before_it_last_first(plugin, kube):
    release(kube, plugin.step(), plugin.step(), plugin.answering("FAILED", message="denied"))
    assert wait_for_message(kube, "acme/unruly", "denied")["phase"] == "Degraded"
    wait_for(lambda: (0, "Abort", "Successful") in operations(canary_status(kube)))
    assert [abort.get("step_index", 0) for abort in plugin.events("Abort")] == [1, 0]

    command(kube, abort=False)
    wait_for(lambda: len(plugin.events("Run")) == 6)
    assert len({run["execution_id"] for run in plugin.events("Run")}) == 6


def test_a_step_that_erred_is_aborted_and_a_failure_of_that_shows(plugin, kube):
    release(kube, plugin.answering("ERROR", message="no answer from ops", undo="throw"))
    assert wait_for_message(kube, "acme/unruly", "no answer from ops")["phase"] == "Progressing"

    command(kube, abort=True)
    wait_for(lambda: len(plugin.events("Abort")) > 3)
    wait_for_message(kube, "Abort", "acme/unruly", "'ticket'")
    assert (0, "Abort", "Error") in operations(canary_status(kube))


def test_only_a_waiting_step_stops_the_progress_deadline(plugin, kube):
    def start(name, **fields):
        release(kube, plugin.answering("RUNNING", requeue_after_ms=300, **fields), names=[name])
        wait_for_message(kube, "v1", name=name)
        deadline = {"progressDeadlineSeconds": 2, "progressDeadlineAbort": True}
        kube.patch("Rollout", name, {"spec": deadline})

    start("patient", waiting=True)
    start("late")
    kube.wait_for("Rollout", "late", phase="Degraded", abort=True)
    assert kube.get("Rollout", "patient")["status"]["phase"] == "Progressing"


def test_old_measurements_are_collected(plugin, kube):
    provider = {"plugin": {plugin.name: {"do": "measure", "with": {"number": 1}}}}
    metric = {"name": "ones", "interval": "10ms", "count": 12, "provider": provider}
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AnalysisRun",
            "metadata": {"name": "run"},
            "spec": {"metrics": [metric]},
        }
    )
    (result,) = kube.wait_for("AnalysisRun", "run", phase="Successful")["status"]["metricResults"]
    assert (result["count"], len(result["measurements"])) == (12, 10)
    assert wait_for(lambda: plugin.events("GarbageCollect"))[0]["keep"] == 10
