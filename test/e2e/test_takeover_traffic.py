"""Routed and blue-green Rollouts as Argo Rollouts leaves them in mid-release. The objects are made
here, in the shapes that its controller and its Gateway API plugin gave them."""

import pytest

from sluice_sandbox.testing.routes import canary_routing, service
from support import wait_for
from support.releases import CANARIES
from support.rollouts import HASH, pod_uids
from support.takeover import leave, now

pytestmark = pytest.mark.usefixtures("routing_crds")

LATER = "2999-01-01T00:00:00Z"
NO_DELAYS = {"trafficDrainDelay": "0s", "trafficSwitchDelay": "0s"}
CANARY_WEIGHT = "nginx.ingress.kubernetes.io/canary-weight"
BETA = {"headerName": "x-beta", "headerValue": {"exact": "1"}}
STEPS = [{"setWeight": 25}, {"pause": {}}]


def paused(reason="CanaryPauseStep", **status):
    pause = [{"reason": reason, "startTime": now()}]
    return {"controllerPause": True, "pauseConditions": pause, **status}


def select(kube, rollout, **hashes):
    """Makes the Services ROLLOUT-ROLE, each narrowed to a hash."""
    for role, value in hashes.items():
        made = service(f"{rollout}-{role}", rollout)
        made["spec"]["selector"][HASH] = value
        made["metadata"]["annotations"] = {"argo-rollouts.argoproj.io/managed-by-rollouts": rollout}
        kube.apply(made)


def delay_scale_down(kube, replica_set):
    annotations = {"scale-down-deadline": LATER}
    kube.patch("ReplicaSet", replica_set, {"metadata": {"annotations": annotations}})


def leave_canary(kube, router, name, counts, weight, hashes, steps=STEPS, fields=None, **status):
    routing = canary_routing(router, name, f"{name}.test")
    stable, canary = hashes
    select(kube, name, stable=stable, canary=canary)
    weights = {
        "stable": {
            "serviceName": f"{name}-stable",
            "podTemplateHash": stable,
            "weight": 100 - weight,
        },
        "canary": {"serviceName": f"{name}-canary", "podTemplateHash": canary, "weight": weight},
    }
    strategy = {**routing.strategy, **(fields or {})}
    routes = [step["setHeaderRoute"]["name"] for step in steps if "setHeaderRoute" in step]
    if routes:
        strategy["trafficRouting"]["managedRoutes"] = [{"name": each} for each in routes]
    status = {"canary": {"weights": weights}, **status}
    owner = leave(kube, name, counts, steps, {"replicas": 4, "canary": strategy}, **status)

    route = routing.objects[2]
    if router == "nginx":
        kube.apply(canary_ingress(route, owner, weight))
    else:
        spec = route["spec"]
        backends = (
            spec["rules"][0]["backendRefs"] if "rules" in spec else spec["weighted"]["services"]
        )
        backends[0]["weight"], backends[1]["weight"] = 100 - weight, weight
    for each in routes:
        match = {"path": {"value": "/"}, "headers": [{"name": "x-beta", "value": "1"}]}
        backend = {"name": f"{name}-canary", "port": 80}
        route["spec"]["rules"].append({"name": each, "matches": [match], "backendRefs": [backend]})
    kube.apply(route)


def canary_ingress(stable, owner, weight):
    name = stable["metadata"]["name"]
    (rule,) = stable["spec"]["rules"]
    backend = {"service": {"name": f"{name}-canary", "port": {"number": 80}}}
    paths = [{**rule["http"]["paths"][0], "backend": backend}]
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": owner["metadata"]["uid"], "controller": True}
    metadata = {
        "name": f"{name}-{name}-canary",
        "annotations": {"nginx.ingress.kubernetes.io/canary": "true", CANARY_WEIGHT: str(weight)},
        "ownerReferences": [reference],
    }
    spec = {**stable["spec"], "rules": [{**rule, "http": {"paths": paths}}]}
    return {**stable, "metadata": metadata, "spec": spec}


def traffic_and_pods(kube, names):
    kinds = ("Service", "HTTPRoute", "TraefikService", "Ingress")
    return {name: pod_uids(kube, name) for name in names} | {
        (kind, each["metadata"]["name"]): (
            each["spec"],
            each["metadata"]["generation"] if kind != "Service" else None,
            each["metadata"].get("annotations", {}).get(CANARY_WEIGHT),
        )
        for kind in kinds
        for each in kube.list(kind)
    }


def take_over(kube, controller, phases):
    """With no delays, whatever Sluice would change, it changes at once."""
    before = traffic_and_pods(kube, phases)
    controller.start(*CANARIES, config=NO_DELAYS)
    for name, phase in phases.items():
        kube.wait_for("Rollout", name, phase=phase)
        controller.settle("Rollout", name)
    assert traffic_and_pods(kube, phases) == before


@pytest.mark.parametrize("router", ["gatewayAPI", "nginx", "traefik"])
def test_a_routed_canary_keeps_its_pods_and_weights(router, kube, controller, sluice):
    mid, home = ("old1", "old2"), ("old1", "old1")
    leave_canary(kube, router, "healthy", [4], 0, home, currentStepIndex=2)
    leave_canary(kube, router, "paused", [4, 1], 25, mid, **paused(currentStepIndex=1))
    dynamic = {"fields": {"dynamicStableScale": True}, **paused(currentStepIndex=1)}
    leave_canary(kube, router, "dynamic", [3, 1], 25, mid, **dynamic)
    aborted = {"currentStepIndex": 0, "abort": True, "abortedAt": now()}
    leave_canary(kube, router, "aborted", [4, 1], 0, home, **aborted)
    delay_scale_down(kube, "aborted-old2")
    promoted = {"currentStepIndex": 2, "stableRS": "old2"}
    leave_canary(kube, router, "promoted", [4, 4], 0, ("old2", "old2"), **promoted)
    delay_scale_down(kube, "promoted-old1")

    phases = {"healthy": "Healthy", "promoted": "Healthy", "aborted": "Degraded"}
    take_over(kube, controller, phases | {"paused": "Paused", "dynamic": "Paused"})

    sluice("promote", "rollout/dynamic")
    kube.wait_for("Rollout", "dynamic", phase="Healthy", stableRS="old2")
    sluice("abort", "rollout/paused")
    status = kube.wait_for("Rollout", "paused", phase="Degraded")["status"]
    assert status["canary"]["weights"]["stable"]["weight"] == 100


def test_a_header_route_is_kept_and_later_removed(kube, controller, sluice):
    steps = [STEPS[0], {"setHeaderRoute": {"name": "beta", "match": [BETA]}}, STEPS[1]]
    status = paused(currentStepIndex=2)
    leave_canary(kube, "gatewayAPI", "web", [4, 1], 25, ("old1", "old2"), steps, **status)
    take_over(kube, controller, {"web": "Paused"})

    sluice("abort", "rollout/web")
    wait_for(lambda: len(kube.get("HTTPRoute", "web")["spec"]["rules"]) == 1)


def test_a_blue_green_keeps_its_pods_and_selectors(kube, controller, sluice):
    def leave_blue_green(name, active, **status):
        select(kube, name, active=active, preview="old2")
        strategy = {"activeService": f"{name}-active", "previewService": f"{name}-preview"}
        options = {"replicas": 2, "blue_green": {**strategy, "autoPromotionEnabled": False}}
        selectors = {"activeSelector": active, "previewSelector": "old2"}
        leave(kube, name, [2, 2], (), options, blueGreen=selectors, stableRS=active, **status)

    leave_blue_green("paused", "old1", **paused("BlueGreenPause"))
    leave_blue_green("promoted", "old2")
    delay_scale_down(kube, "promoted-old1")
    take_over(kube, controller, {"paused": "Paused", "promoted": "Healthy"})

    sluice("promote", "rollout/paused")
    kube.wait_for("Rollout", "paused", phase="Healthy", stableRS="old2")
    assert kube.get("Service", "paused-active")["spec"]["selector"][HASH] == "old2"
