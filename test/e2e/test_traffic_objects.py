"""Istio and ALB, for which the sandbox has no proxy: whole releases, judged by their objects."""

import json
from contextlib import closing

import pytest

from sluice_sandbox.testing import routes
from support import wait_for
from support.rollouts import HASH, images

pytestmark = pytest.mark.usefixtures("routing_crds")

STEPS = ({"setWeight": 30}, {"pause": {}})
DELAYS = {"scaleDownDelaySeconds": 1, "abortScaleDownDelaySeconds": 1}
SERVICES = {"stableService": "web-stable", "canaryService": "web-canary"}
ISTIO = {"virtualService": {"name": "web", "routes": ["main"]}}
ALB = {"ingress": "web", "servicePort": routes.PORT, "rootService": "web-root"}

VIRTUAL_SERVICE = """
    apiVersion: networking.istio.io/v1
    kind: VirtualService
    metadata: {name: web}
    spec:
      hosts: [web.test]
      http:
        - name: main
          route:
            - {destination: %s, weight: 100}
            - {destination: %s, weight: 0}
    """
BY_HOST = VIRTUAL_SERVICE % ("{host: web-stable}", "{host: web-canary}")
BY_SUBSET = VIRTUAL_SERVICE % ("{host: web, subset: stable}", "{host: web, subset: canary}")
DESTINATION_RULE = """
    apiVersion: networking.istio.io/v1
    kind: DestinationRule
    metadata: {name: web}
    spec:
      host: web
      subsets:
        - {name: stable, labels: {app: web}}
        - {name: canary, labels: {app: web}}
    """
ALB_INGRESS = """
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec:
      ingressClassName: alb
      rules:
        - http:
            paths:
              - path: /
                pathType: Prefix
                backend: {service: {name: web-root, port: {name: use-annotation}}}
    """


def make_services(kube, *names):
    for name in names:
        kube.apply(routes.service(name, "web"))


def istio_destinations(objects):
    """Returns the weight and the selector of each destination."""
    (main,) = objects["VirtualService"]["web"]["spec"]["http"]
    for each in main["route"]:
        to = each["destination"]
        if "subset" in to:
            subsets = objects["DestinationRule"]["web"]["spec"]["subsets"]
            (selector,) = (s["labels"] for s in subsets if s["name"] == to["subset"])
        else:
            selector = objects["Service"][to["host"]]["spec"]["selector"]
        yield each.get("weight", 0), selector


def alb_action(ingress):
    annotations = ingress["metadata"].get("annotations", {})
    action = annotations.get("alb.ingress.kubernetes.io/actions.web-root")
    groups = json.loads(action)["ForwardConfig"]["TargetGroups"] if action else []
    return {group["ServiceName"]: group["Weight"] for group in groups}


def alb_destinations(objects):
    for service, weight in alb_action(objects["Ingress"]["web"]).items():
        yield weight, objects["Service"][service]["spec"]["selector"]


def split(objects, destinations):
    """Returns the weight of each image. That of a destination with no available pod is None's."""
    shares = {}
    for weight, selector in destinations(objects):
        serving = [
            each["spec"]["template"]["spec"]["containers"][0]["image"]
            for each in objects["ReplicaSet"].values()
            if selector.get(HASH) in (None, each["metadata"]["labels"][HASH])
            and each["spec"]["replicas"]
            and each["status"].get("availableReplicas")
        ]
        if weight:
            image = "+".join(serving) or None
            shares[image] = shares.get(image, 0) + weight
    return shares


class History:
    """Every version of the objects from now on. One etcd numbers them all in one order."""

    KINDS = ("VirtualService", "DestinationRule", "Ingress", "Service", "ReplicaSet")

    def __init__(self, kube, *routers):
        self._kube = kube
        self._routers = routers
        self._first = self.objects()
        self._start = kube.request("GET", kube.path("Service"))["metadata"]["resourceVersion"]

    def objects(self):
        return {
            kind: {each["metadata"]["name"]: each for each in self._kube.list(kind)}
            for kind in self.KINDS
        }

    def wait_for_split(self, shares):
        def has_it():
            for router in self._routers:
                assert split(self.objects(), router) == shares
            return True

        wait_for(has_it, f"the split {shares}")

    def check_that_weights_only_went_to_pods(self):
        changes = [change for kind in self.KINDS for change in self._changes(kind)]
        assert changes
        objects = self._first
        for obj in sorted(changes, key=version):
            objects[obj["kind"]][obj["metadata"]["name"]] = obj
            for router in self._routers:
                shares = split(objects, router)
                assert None not in shares, f"after {obj}"
                assert sum(shares.values()) == 100, f"after {obj}"

    def _changes(self, kind):
        last = max(map(version, self._kube.list(kind)), default=0)
        if last > int(self._start):
            with closing(self._kube.changes(self._kube.path(kind), self._start, 60)) as changes:
                for _, obj in changes:
                    yield obj
                    if version(obj) >= last:
                        return


def version(obj):
    return int(obj["metadata"]["resourceVersion"])


def play(kube, release, *routers):
    """A promotion, a third revision, an abort, and one more promotion."""
    history = History(kube, *routers)
    history.wait_for_split({"web:1": 100})

    def start(stable, canary):
        release.start(canary, pod={"ready-after": "500ms"})
        history.wait_for_split({stable: 70, canary: 30})
        release.wait_until_paused()

    def rests_on(image):
        wait_for(lambda: images(kube) == {image: 2})
        history.wait_for_split({image: 100})

    start("web:1", "web:2")
    release.promote()
    release.wait_until_healthy()
    rests_on("web:2")

    start("web:2", "web:3")
    start("web:2", "web:4")
    release.abort()
    rests_on("web:2")

    start("web:2", "web:5")
    release.promote()
    release.wait_until_healthy()
    rests_on("web:5")
    history.check_that_weights_only_went_to_pods()


def test_istio_by_subset(kube, release):
    make_services(kube, "web")
    kube.apply(BY_SUBSET)
    kube.apply(DESTINATION_RULE)
    rule = {"name": "web", "stableSubsetName": "stable", "canarySubsetName": "canary"}
    routing = {"istio": {**ISTIO, "destinationRule": rule}}
    release.create(*STEPS, canary={"trafficRouting": routing, **DELAYS})
    play(kube, release, istio_destinations)
    assert kube.get("Service", "web")["spec"]["selector"] == {"app": "web"}


def test_alb_with_ping_pong(kube, release):
    make_services(kube, "web-ping", "web-pong", "web-root")
    kube.apply(ALB_INGRESS)
    ping_pong = {"pingService": "web-ping", "pongService": "web-pong"}
    canary = {"trafficRouting": {"alb": ALB}, "pingPong": ping_pong, **DELAYS}
    release.create(*STEPS, canary=canary)
    at_first = alb_action(kube.get("Ingress", "web"))
    assert sorted(at_first.values()) == [0, 100]
    play(kube, release, alb_destinations)
    assert alb_action(kube.get("Ingress", "web")) == at_first  # two promotions swap them twice


def test_istio_by_host_and_alb_at_once(kube, release):
    make_services(kube, "web-stable", "web-canary", "web-root")
    kube.apply(BY_HOST)
    kube.apply(ALB_INGRESS)
    routing = {"istio": ISTIO, "alb": ALB}
    release.create(*STEPS, canary={"trafficRouting": routing, **SERVICES, **DELAYS})
    play(kube, release, istio_destinations, alb_destinations)
    assert alb_action(kube.get("Ingress", "web")) == {"web-stable": 100, "web-canary": 0}


def test_istio_has_header_and_mirror_routes_only_during_the_release(kube, release):
    make_services(kube, "web-stable", "web-canary")
    before = kube.apply(BY_HOST)["spec"]
    header = {"name": "testers", "match": [{"headerName": "a", "headerValue": {"exact": "b"}}]}
    mirror = {"name": "copies", "percentage": 35, "match": [{"method": {"exact": "GET"}}]}
    routing = {"istio": ISTIO, "managedRoutes": [{"name": "testers"}, {"name": "copies"}]}
    steps = (STEPS[0], {"setMirrorRoute": mirror}, {"setHeaderRoute": header}, STEPS[1])
    release.create(*steps, canary={"trafficRouting": routing, **SERVICES, **DELAYS})
    release.start("web:2")
    release.wait_until_paused()

    testers, copies, main = kube.get("VirtualService", "web")["spec"]["http"]
    assert [each["name"] for each in (testers, copies, main)] == ["testers", "copies", "main"]
    assert testers["match"] == [{"headers": {"a": {"exact": "b"}}}]
    assert [each["destination"]["host"] for each in testers["route"]] == ["web-canary"]
    assert (copies["mirror"]["host"], copies["mirrorPercentage"]) == ("web-canary", {"value": 35})
    assert copies["route"] == main["route"]

    release.promote()
    release.wait_until_healthy()
    assert kube.get("VirtualService", "web")["spec"] == before
