"""The experiment step of a canary, with and without traffic."""

import json

from sluice_sandbox.testing.traffic import wait_for_split
from support import wait_for
from support.experiments import FINALIZER, analysis, current, step, terminate, web_metric
from support.rollouts import HASH, images


def steps_shown(sluice):
    tree = json.loads(sluice("status", "rollout/web", "-o", "json").stdout)
    return [node for node in tree["children"] if node["kind"] == "Step"]


def test_its_analysis_decides_the_release(kube, release, sluice, http_server):
    judge = analysis(
        kube,
        web_metric(http_server.reply("/errors", 200, "7")),
        args={"baseline": "{{templates.baseline.podTemplateHash}}", "stable": ""},
        requiredForCompletion=True,
    )
    judge["args"][1] = {"name": "stable", "valueFrom": {"podTemplateHashValue": "Stable"}}
    release.create(step(analyses=[judge], scaleDownDelaySeconds=0), {"pause": {}})
    release.start()
    status = release.wait_until_aborted()
    (failed,) = json.loads(sluice("history", "rollout/web", "-o", "json").stdout)[:1]
    assert (failed["measurement"]["metric"], failed["measurement"]["value"]) == ("errors", "7")
    assert steps_shown(sluice)[0]["phase"] == "Failed"

    name = f"web-{release.status['currentPodHash']}-2-0"
    baseline = kube.get("ReplicaSet", f"{name}-baseline")
    args = [arg["value"] for arg in kube.get("AnalysisRun", f"{name}-compare")["spec"]["args"]]
    assert args == [baseline["metadata"]["labels"][HASH], release.status["stableRS"]], status
    assert len({*args}) == 2

    http_server.reply("/errors", 200, "0")
    release.retry()
    release.wait_until_paused()
    shown = steps_shown(sluice)[0]
    assert (shown["phase"], shown["experiment"]) == ("Successful", f"{name}-1")
    wait_for(lambda: images(kube) == {"web:1": 2})


def test_one_that_is_cut_short_lets_no_release_pass(kube, release, sluice):
    release.create(step(duration="1h", scaleDownDelaySeconds=0))
    release.start()
    first = current(kube)
    uid = kube.get("Experiment", first)["metadata"]["uid"]
    kube.delete("Experiment", first)
    wait_for(lambda: kube.get("Experiment", current(kube))["metadata"]["uid"] != uid)

    terminate(kube, current(kube))
    release.wait_until_paused()
    assert release.status["pauseConditions"][0]["reason"] == "InconclusiveExperiment"
    shown = sluice("status", "rollout/web").stdout
    assert "was terminated before its end" in shown
    assert f"sluice promote rollout/web -n {kube.namespace} --step 1" in shown

    # This is what `kubectl argo rollouts promote` sends.
    kube.patch("Rollout", "web", {"status": {"pauseConditions": None}}, subresource="status")
    sluice("abort", f"experiment/{current(kube)}")
    release.wait_until_aborted()
    release.wait_for_message("it was aborted by")


def test_a_new_revision_gets_the_named_service_once_it_is_free(kube, release):
    named = {"service": {"name": "trial"}}
    release.create(step(canary=named, scaleDownDelaySeconds=3), {"pause": {}})
    container = {"name": "main", "image": "web:2", "ports": [{"containerPort": 9090}]}
    names = [None]
    for container["image"] in ("web:2", "web:3"):
        kube.patch("Rollout", "web", {"spec": {"template": {"spec": {"containers": [container]}}}})
        names.append(current(kube, other_than=names[-1]))
        assert kube.get("Service", "trial")["metadata"]["ownerReferences"][0]["name"] == names[-1]

    terminate(kube, names[-1])  # it has no end of its own
    release.wait_until_paused()
    assert release.status["currentStepIndex"] == 1


def routed_services(kube):
    (rule,) = kube.get("HTTPRoute", "web")["spec"]["rules"]
    return {backend["name"]: backend["weight"] for backend in rule["backendRefs"]}


def test_no_request_is_lost_to_slow_pods_a_deletion_or_an_abort(kube, controller, release, traffic):
    controller.start(config={"trafficSwitchDelay": "1s", "trafficDrainDelay": "2s"})
    weighted = step({"weight": 20}, {"weight": 30}, duration="1h", scaleDownDelaySeconds=2)
    release.create(weighted, canary=traffic.canary())
    load = traffic.load()
    release.start(pod={"ready-after": "3s"})

    def only_the_baseline_runs():
        statuses = kube.get("Experiment", current(kube, "Pending"))["status"]["templateStatuses"]
        return [each["status"] for each in statuses] == ["Running", "Progressing"]

    wait_for(only_the_baseline_runs)
    assert routed_services(kube) == {"web-stable": 100, "web-canary": 0}

    first = current(kube)
    shares = {"web-stable": 50, "web-canary": 0, f"{first}-baseline": 20, f"{first}-canary": 30}
    assert routed_services(kube) == shares
    wait_for_split(load, {"1": 70, "2": 30})
    assert kube.get("Experiment", first)["metadata"]["finalizers"] == [FINALIZER]

    kube.delete("Experiment", first)
    second = current(kube, other_than=first)
    wait_for(lambda: not kube.find("Experiment", first))
    release.abort()
    wait_for(lambda: not kube.find("Service", f"{second}-canary") and images(kube) == {"web:1": 2})
    assert routed_services(kube) == {"web-stable": 100, "web-canary": 0}
    wait_for_split(load, {"1": 100})
    assert not load.failures, load.report()


def test_it_does_not_run_without_its_traffic_and_says_why(kube, controller, release, traffic):
    controller.start(config={"trafficSwitchDelay": "0s"})
    weighted = step(canary={"weight": 30}, duration="1s", scaleDownDelaySeconds=0)
    release.create({"pause": {}}, weighted, {"pause": {}}, canary=traffic.canary())
    release.start()
    release.wait_until_paused()
    route = kube.get("HTTPRoute", "web")
    kube.delete("HTTPRoute", "web")
    release.promote()
    release.wait_for_message("step 2/3 (experiment)", "HTTPRoute", "not found")
    assert not any("availableAt" in each.get("status", {}) for each in kube.list("Experiment"))

    kube.create({**route, "metadata": {"name": "web"}})
    kube.wait_for("Rollout", "web", phase="Paused", currentStepIndex=2)
    wait_for(lambda: len(kube.list("Service")) == len(routed_services(kube)) == 2)


def test_a_deletion_in_the_foreground_ends(kube, controller, release, traffic):
    controller.start(config={"trafficSwitchDelay": "0s", "trafficDrainDelay": "0s"})
    weighted = step(canary={"weight": 30}, duration="1h", scaleDownDelaySeconds=0)
    release.create(weighted, canary=traffic.canary())
    release.start()
    current(kube)
    kube.request("DELETE", kube.path("Rollout", "web"), {"propagationPolicy": "Foreground"})
    wait_for(lambda: not kube.find("Rollout", "web"))
    assert routed_services(kube) == {"web-stable": 100, "web-canary": 0}
