"""`sluice history` and `--reason`. The unit tests have the breadth."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import rollout, wait_for
from support.api_proxy import ApiProxy
from support.rollouts import HALF_THEN_PAUSE
from support.waves import ChartInGit, application_set, listed, step
from support.waves import release as set_release

MEASURED = {
    "metric": "error-rate",
    "value": '{"rate":0.5}',
    "condition": "result.rate < 0.1",
    "conditionField": "successCondition",
}


def history(sluice, name):
    return json.loads(sluice("history", name, "-o", "json").stdout)


def outcomes(sluice, name):
    return [(each["versions"][0]["version"], each["outcome"]) for each in history(sluice, name)]


def commands(entry):
    return [(each["command"], each.get("reason")) for each in entry["commands"]]


def analysis(kube, http_server, rate=0.5):
    provider = {"web": {"url": http_server.reply("/errors", body={"rate": rate})}}
    metric = {"name": "error-rate", "successCondition": "result.rate < 0.1", "provider": provider}
    return kube.analysis(metric)


def delete_analyses(kube):
    for run in kube.list("AnalysisRun"):
        kube.delete("AnalysisRun", run["metadata"]["name"])


def whoami(kube):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    return kube.request("POST", path, review)["status"]["userInfo"]["username"]


def test_a_rollouts_history_outlives_its_analyses_and_a_restart(
    kube, controller, sluice, release, http_server
):
    release.create(*HALF_THEN_PAUSE, analysis(kube, http_server))
    release.start("web:2")
    release.wait_until_paused()
    assert sluice("promote", "rollout/web", "--step", "1", check=False).returncode == 1
    sluice("promote", "rollout/web", "--step", "2", "--reason", "looks fine")
    release.wait_until_aborted()
    release.start("web:3")
    release.wait_until_paused()
    sluice("abort", "rollout/web", "--reason", "wrong build\n\x1b[2J")
    release.wait_until_aborted()
    release.start("web:4")
    release.wait_until_paused()
    sluice("promote", "rollout/web", "--full", "--reason", "INC-412")
    release.wait_until_healthy()
    controller.settle("Rollout")
    delete_analyses(kube)
    controller.restart()

    fixed, aborted, failed, _ = all_four = history(sluice, "rollout/web")
    assert [each["outcome"] for each in all_four] == ["succeeded", "aborted", "failed", "succeeded"]
    assert failed["measurement"] == MEASURED
    assert failed["startedAt"] < failed["finishedAt"] < aborted["startedAt"]
    assert commands(failed) == [("promote --step 2", "looks fine")]
    assert commands(fixed) == [("promote --full", "INC-412")]
    assert fixed["commands"][0]["user"] == whoami(kube)

    text = sluice("history", "rollout/web").stdout
    assert re.search(r'^2 +failed .* web 2\n +measured: error-rate = \{"rate":0.5\}', text, re.M)
    assert f"abort, by {whoami(kube)}: wrong build\\n\\x1b[2J\n" in text
    assert text.endswith(f"sluice rollback rollout/web -n {kube.namespace} --to id=1\n")
    for each in kube.list("ReplicaSet"):
        assert not {"sluice.dev/history", "sluice.dev/commands"} & {
            *each["metadata"]["annotations"]
        }


def test_a_release_costs_one_write_for_its_history(controller, release):
    release.create()
    controller.settle("Rollout")
    before = controller.writes().count("patch rollouts web")
    release.start()
    release.wait_until_healthy()
    controller.settle("Rollout")
    # One is for the revision's annotation. The test's own pokes can make a write conflict.
    done = [
        event
        for event in controller.requests()
        if (event["verb"], event.get("objectRef", {}).get("resource")) == ("patch", "rollouts")
        and "subresource" not in event["objectRef"]
    ][before:]
    assert sum(event["responseStatus"]["code"] == 200 for event in done) == 2


def test_commands_at_once_are_all_logged_and_idle_ones_are_not(sluice, release):
    release.create()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda who: sluice("restart", "rollout/web", "--reason", who), "abcd"))
    sluice("pause", "rollout/web", "--reason", "freeze")
    sluice("pause", "rollout/web", "--reason", "again")
    refused = sluice("promote", "rollout/web", "--reason", "x" * 501, check=False)
    assert refused.returncode == 1 and "at most 500 bytes" in refused.stderr

    (entry,) = history(sluice, "rollout/web")
    assert sorted(commands(entry)) == [("pause", "freeze"), *[("restart", who) for who in "abcd"]]


def test_an_abort_does_not_wait_to_learn_its_user(cluster, controllers, sluice, release):
    release.create(*HALF_THEN_PAUSE)
    release.start()
    release.wait_until_paused()
    caller = controllers()
    with ApiProxy(cluster, caller) as proxy, ThreadPoolExecutor() as pool:
        proxy.hold("selfsubjectreviews")
        command = pool.submit(sluice, "abort", "rollout/web", "--kubeconfig", caller.kubeconfig)
        release.wait_until_aborted()
        command.result()
        assert proxy.held
        proxy.release()
    (logged,) = history(sluice, "rollout/web")[0]["commands"]
    assert logged["command"] == "abort" and "user" not in logged


def test_a_sets_history_has_its_gates_measurement_and_its_rollback(
    kube, sluice, waves, http_server
):
    waves.create(analysis(kube, http_server), on_failure="Rollback")
    waves.start("1.1.0")
    waves.wait_until_rolled_back()
    http_server.reply("/errors", body={"rate": 0})
    sluice("retry", "applicationset/web", "--reason", "the probe was wrong")
    waves.wait_until_healthy()
    delete_analyses(kube)

    retried, back, failed, first = history(sluice, "applicationset/web")
    assert (failed["outcome"], failed["measurement"]) == ("failed", MEASURED)
    assert (back["outcome"], back["rollback"], back["id"]) == ("succeeded", True, first["id"])
    assert (retried["outcome"], retried["id"]) == ("succeeded", waves.status["id"])
    assert commands(retried) == [("retry", "the probe was wrong")]

    assert outcomes(sluice, "application/web-staging") == [
        ("1.1.0", "succeeded"),
        ("1.0.0", "succeeded"),
        ("1.1.0", "rolled back"),
        ("1.0.0", "succeeded"),
    ]

    sluice("rollback", "applicationset/web", "--reason", "it is slow")
    set_release(kube, "RolledBack")
    back, left, *_ = history(sluice, "applicationset/web")
    assert (back["outcome"], left["outcome"]) == ("succeeded", "rolled back")
    assert commands(back) == [(f"rollback --to {first['id']}", "it is slow")]


@pytest.mark.apply_role
def test_a_sets_repairs_are_no_releases(kube, controller, sluice, tmp_path):
    chart = ChartInGit(tmp_path / "ops")
    here = {"name": "in-cluster", "namespace": kube.namespace}
    kube.apply(application_set(listed(live="a"), chart.source(), here, [step("a")]))
    controller.start()
    set_release(kube, "Healthy")
    kube.patch("ConfigMap", "web", {"data": {"edition": "drift"}})
    wait_for(lambda: kube.get("ConfigMap", "web")["data"]["edition"] == "1")
    kube.wait_for("Application", "live", lambda app: "operation" not in app)
    assert outcomes(sluice, "application/live") == [(chart.head, "succeeded")]

    sluice("sync", "application/live", "--reason", "to be sure")
    wait_for(lambda: history(sluice, "application/live")[0]["id"] == "1")
    assert commands(history(sluice, "application/live")[0]) == [("sync", "to be sure")]


@pytest.mark.apply_role
def test_a_canary_that_fails_is_in_the_history_of_all_above_it(
    kube, controller, sluice, charts, http_server
):
    def push(version, rate):
        canary = rollout(
            steps=[analysis(kube, http_server, rate)], image=f"web:{version}", replicas=1
        )
        return {
            "repoURL": charts.push("web", version, {"rollout.yaml": json.dumps(canary)}),
            "targetRevision": version,
        }

    def pin(version, rate=0.5):
        here = {"name": "in-cluster", "namespace": kube.namespace}
        kube.apply(application_set(listed(live="a"), push(version, rate), here, [step("a")]))

    controller.start()
    pin("1.0.0")
    set_release(kube, "Healthy")
    pin("1.1.0")
    set_release(kube, "Halted")
    delete_analyses(kube)
    names = ("applicationset/web", "application/live", "rollout/web")
    for name in names:
        assert outcomes(sluice, name) == [("1.1.0", "failed"), ("1.0.0", "succeeded")]

    # The logs are no drift, and the next sync leaves them alone.
    sluice("restart", "rollout/web", "--reason", "stuck")
    pin("1.2.0", rate=0)
    set_release(kube, "Healthy")
    for name in names:
        fixed, failed, _ = history(sluice, name)
        assert (fixed["outcome"], fixed.get("cause")) == ("succeeded", None)
        assert (failed["outcome"], failed["measurement"]) == ("failed", MEASURED)
    assert commands(failed) == [("restart", "stuck")]
    assert kube.get("Application", "live")["status"]["sync"]["status"] == "Synced"
