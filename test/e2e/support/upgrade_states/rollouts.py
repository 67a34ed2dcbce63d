"""Rollouts in each phase, and in each kind of step. Two pods go from web:1 to web:2."""

from datetime import datetime, timedelta

from ..http_server import Reply
from ..manifests import rollout
from ..releases import command
from ..rollouts import healthy
from ..upgrade import Ticket
from ..waiting import wait_for
from .pods import check_kept, pods, ready_pods_until, steer, wait_for_pods

HALF = {"setWeight": 50}
PAUSE = {"pause": {}}
_POSITION = ("phase", "currentStepIndex", "stableRS", "currentPodHash", "abort", "pauseConditions")


def begin(kube, name, steps, pod=None, **spec):
    healthy(kube, rollout(name, steps=steps, **spec))
    kube.apply(rollout(name, steps=steps, image="web:2", pod=pod, **spec))


def position(kube, name):
    status = kube.get("Rollout", name)["status"]
    return {key: status.get(key) for key in _POSITION} | {"pods": pods(kube, name)}


def halfway(kube, name, phase, step=1):
    """Returns the position once the Rollout is at the step, with one pod of each revision."""
    kube.wait_for("Rollout", name, phase=phase, currentStepIndex=step)
    wait_for_pods(kube, name, "web:1", "web:2")
    return position(kube, name)


def check_unmoved(kube, name, before):
    kube.patch("Rollout", name, {"spec": {"revisionHistoryLimit": 7}})
    kube.wait_for("Rollout", name)
    assert position(kube, name) == before


def check_ends(kube, name, before, phase):
    kube.wait_for("Rollout", name, phase=phase)
    check_kept(kube, name, before["pods"], "web:2" if phase == "Healthy" else "web:1")


def template(kube, name, **metric):
    """Makes an AnalysisTemplate, and returns the block that refers to it."""
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AnalysisTemplate",
            "metadata": {"name": name},
            "spec": {"metrics": [{"name": "main", **metric}]},
        }
    )
    return {"templates": [{"templateName": name}]}


def runs(kube, owner):
    return [
        run
        for run in kube.list("AnalysisRun")
        if any(each["name"] == owner for each in run["metadata"].get("ownerReferences", []))
    ]


def run_phases(kube, owner):
    return {run["metadata"]["uid"]: run["status"]["phase"] for run in runs(kube, owner)}


def result(kube, owner):
    return runs(kube, owner)[0]["status"]["metricResults"][0]


def healthy_rollout(site):
    kube, name = site.kube, "healthy"
    begin(kube, name, [HALF])
    kube.wait_for("Rollout", name, phase="Healthy")
    wait_for_pods(kube, name, "web:2", "web:2")
    before = position(kube, name)
    first = {each["metadata"]["uid"] for each in kube.list("ReplicaSet", labels=f"app={name}")}
    yield
    check_unmoved(kube, name, before)
    site.sluice("undo", f"rollout/{name}")
    kube.wait_for("Rollout", name, phase="Healthy")
    wait_for_pods(kube, name, "web:1", "web:1")
    again = {each["metadata"]["uid"] for each in kube.list("ReplicaSet", labels=f"app={name}")}
    assert again == first and len(first) == 2


def progressing_rollout(site):
    kube, name = site.kube, "progressing"
    begin(kube, name, [HALF], pod={"ready": "false"})
    wait_for_pods(kube, name, "web:1", "web:1", "web:2")
    kube.wait_for("Rollout", name, phase="Progressing", currentStepIndex=0)
    before = position(kube, name)
    yield
    check_unmoved(kube, name, before)
    ready_pods_until(kube, name, lambda: position(kube, name)["phase"] == "Healthy")
    check_ends(kube, name, before, "Healthy")


def rollout_at_an_indefinite_pause(site):
    kube, name = site.kube, "paused"
    begin(kube, name, [HALF, PAUSE])
    before = halfway(kube, name, "Paused")
    yield
    check_unmoved(kube, name, before)
    site.sluice("promote", f"rollout/{name}")
    check_ends(kube, name, before, "Healthy")


def rollout_at_a_timed_pause(site):
    kube, name = site.kube, "timed"
    begin(kube, name, [HALF, {"pause": {"duration": "1h"}}])
    before = halfway(kube, name, "Paused")
    yield
    check_unmoved(kube, name, before)
    # The hour passes: the stored start moves back by as much.
    (pause,) = before["pauseConditions"]
    start = datetime.fromisoformat(pause["startTime"].removesuffix("Z")) - timedelta(hours=1)
    command(kube, name, pauseConditions=[{**pause, "startTime": f"{start:%Y-%m-%dT%H:%M:%SZ}"}])
    check_ends(kube, name, before, "Healthy")


def rollout_that_a_person_paused(site):
    kube, name = site.kube, "held"
    begin(kube, name, [HALF], pod={"ready": "false"})
    wait_for_pods(kube, name, "web:1", "web:1", "web:2")
    site.sluice("pause", f"rollout/{name}")
    kube.wait_for("Rollout", name, phase="Paused")
    before = position(kube, name)
    yield
    check_unmoved(kube, name, before)
    site.sluice("promote", f"rollout/{name}")
    ready_pods_until(kube, name, lambda: position(kube, name)["phase"] == "Healthy")
    check_ends(kube, name, before, "Healthy")


def aborted_rollout(site):
    kube, name = site.kube, "aborted"
    begin(kube, name, [HALF, PAUSE])
    halfway(kube, name, "Paused")
    site.sluice("abort", f"rollout/{name}")
    kube.wait_for("Rollout", name, phase="Degraded")
    wait_for_pods(kube, name, "web:1", "web:1")
    before = position(kube, name)
    yield
    check_unmoved(kube, name, before)
    site.sluice("retry", f"rollout/{name}")
    retried = halfway(kube, name, "Paused")
    site.sluice("promote", f"rollout/{name}")
    check_ends(kube, name, retried, "Healthy")


def invalid_rollout(site):
    kube, name = site.kube, "invalid"
    healthy(kube, rollout(name))
    kube.apply(rollout(name, image="web:2", steps=[{"pause": {"duration": "soon"}}]))
    kube.wait_for("Rollout", name, phase="Degraded")
    before = position(kube, name)
    yield
    check_unmoved(kube, name, before)
    kube.apply(rollout(name, steps=[HALF]))
    kube.wait_for("Rollout", name, phase="Healthy")
    check_kept(kube, name, before["pods"], "web:1")


def running_plugin_step(site):
    kube, name = site.kube, "plugin"
    ticket = Ticket(site, name)
    begin(kube, name, [HALF, ticket.step])
    wait_for(lambda: len(ticket.calls()) >= 2)
    before = halfway(kube, name, "Progressing")
    yield
    check_unmoved(kube, name, before)
    ticket.close()
    check_ends(kube, name, before, "Healthy")
    assert ticket.was_drawn_once(), ticket.calls()


def passed_plugin_step_that_is_then_undone(site):
    kube, name = site.kube, "undone"
    ticket = Ticket(site, name)
    ticket.close()
    begin(kube, name, [HALF, ticket.step, PAUSE])
    before = halfway(kube, name, "Paused", step=2)
    calls = len(ticket.calls())
    yield
    check_unmoved(kube, name, before)
    site.sluice("abort", f"rollout/{name}")
    check_ends(kube, name, before, "Degraded")
    later = wait_for(lambda: ticket.calls()[calls:])
    assert {call["operation"] for call in later} == {"abort"}
    assert ticket.was_drawn_once(), ticket.calls()


def step_analysis_with_a_running_measurement(site):
    kube, name = site.kube, "measuring"
    ticket = Ticket(site, name)
    analysis = template(kube, name, provider=ticket.provider, successCondition="result == 1")
    begin(kube, name, [HALF, {"analysis": analysis}])
    wait_for(lambda: result(kube, name)["measurements"][0]["metadata"]["ticket"])
    before = halfway(kube, name, "Progressing")
    (run,) = run_phases(kube, name)
    yield
    check_unmoved(kube, name, before)
    ticket.close()
    check_ends(kube, name, before, "Healthy")
    assert run_phases(kube, name) == {run: "Successful"}
    assert ticket.was_drawn_once(), ticket.calls()


def step_analysis_with_a_running_job(site):
    kube, name = site.kube, "job"
    pod = rollout("job-metric", pod={"run-for": "1h"})["spec"]["template"]
    pod["spec"]["restartPolicy"] = "Never"
    analysis = template(kube, name, provider={"job": {"spec": {"template": pod}}})
    begin(kube, name, [HALF, {"analysis": analysis}])
    measuring = wait_for_pods(kube, "job-metric", "web:1")
    before = halfway(kube, name, "Progressing")
    (run,) = run_phases(kube, name)
    yield
    check_unmoved(kube, name, before)
    assert pods(kube, "job-metric") == measuring
    steer(kube, "job-metric", "run-for", "0s")
    check_ends(kube, name, before, "Healthy")
    assert run_phases(kube, name) == {run: "Successful"}


def step_analysis_that_was_inconclusive(site):
    kube, name = site.kube, "unsure"
    provider = {"web": {"url": site.http_server.reply(f"/{name}", body={"rate": 5})}}
    conditions = {"successCondition": "result.rate < 1", "failureCondition": "result.rate > 9"}
    begin(kube, name, [HALF, {"analysis": template(kube, name, provider=provider, **conditions)}])
    before = halfway(kube, name, "Paused")
    (run,) = run_phases(kube, name)
    yield
    check_unmoved(kube, name, before)
    assert run_phases(kube, name) == {run: "Inconclusive"}
    site.sluice("promote", f"rollout/{name}")
    check_ends(kube, name, before, "Healthy")


def background_analysis_that_passes(site):
    kube, name = site.kube, "watched"
    provider = {"web": {"url": site.http_server.reply(f"/{name}", body={"ok": True})}}
    analysis = template(kube, name, provider=provider, successCondition="result.ok", interval="1s")
    begin(kube, name, [HALF, PAUSE], canary={"analysis": analysis})
    wait_for(lambda: result(kube, name)["successful"])
    before = halfway(kube, name, "Paused")
    (run,) = run_phases(kube, name)
    yield
    check_unmoved(kube, name, before)
    count = result(kube, name)["count"]
    wait_for(lambda: result(kube, name)["count"] > count)
    site.sluice("promote", f"rollout/{name}")
    check_ends(kube, name, before, "Healthy")
    wait_for(lambda: run_phases(kube, name) == {run: "Successful"})


def background_analysis_one_failure_from_its_limit(site):
    kube, name = site.kube, "failing"
    failures = [False]
    url = site.http_server.route(
        f"/{name}", lambda _: Reply(body={"ok": failures.pop() if failures else True})
    )
    metric = {"successCondition": "result.ok", "interval": "1s", "failureLimit": 1}
    analysis = template(kube, name, provider={"web": {"url": url}}, **metric)
    begin(kube, name, [HALF, PAUSE], canary={"analysis": analysis})
    wait_for(lambda: result(kube, name)["failed"] == 1)
    before = halfway(kube, name, "Paused")
    (run,) = run_phases(kube, name)
    yield
    check_unmoved(kube, name, before)
    failures.append(False)
    check_ends(kube, name, before, "Degraded")
    assert run_phases(kube, name) == {run: "Failed"}
