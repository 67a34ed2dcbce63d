"""An Application with self-heal deploys a Rollout and its routes, with no ignoreDifferences."""

import copy
import json

import pytest

from sluice_sandbox.testing.routes import canary_routing, service
from support import rollout, wait_for
from support.applications import Manifests, application, conditions, container, refresh, settled
from support.applications import release as publish
from support.diffs import changes, diff

pytestmark = [pytest.mark.apply_role, pytest.mark.usefixtures("routing_crds")]

HALT = [{"setWeight": 30}, {"pause": {}}]
BETA = {"name": "beta", "match": [{"headerName": "X-Beta", "headerValue": {"exact": "yes"}}]}
SIDES = ("stable", "canary")
ACTION = "alb.ingress.kubernetes.io/actions.root"
HASH = "rollouts-pod-template-hash"
# No proxy runs here to report on a route.
NO_PROXY = {"argocd.argoproj.io/ignore-healthcheck": "true"}


class Shop:
    """The source of the Application "web": a Rollout, and objects that tests may edit."""

    def __init__(self, kube, controller, folder):
        self.kube, self.controller, self.repo = kube, controller, Manifests(folder)

    def deploy(self, objects, strategy, steps=HALT, **options):
        self.objects, self.steps, self.image = objects, steps, "web:1"
        self.strategy = {**strategy, "scaleDownDelaySeconds": 0}
        commit = self.repo.publish(*self.manifests())
        self.controller.start()
        self.kube.apply(application("web", self.kube.namespace, self.repo.source(), **options))
        settled(self.kube, "web", commit)

    def manifests(self):
        return [*self.objects, rollout(steps=self.steps, image=self.image, canary=self.strategy)]

    def publish(self, image=None, health="Suspended"):
        self.image = image or self.image
        return publish(self.kube, self.repo, *self.manifests(), health=health)

    def source(self, kind):
        return next(each for each in self.objects if each["kind"] == kind)

    def assert_no_repair(self, *kinds):
        """The Application is Synced, and neither it nor the Rollout writes these kinds again."""
        for kind in ("Rollout", "Application"):
            self.controller.settle(kind)
        before = len(self.controller.writes())
        self.controller.restart()
        refresh(self.kube, "web")
        for kind in ("Rollout", "Application"):
            self.controller.settle(kind)
        app = settled(self.kube, "web", health=None)
        assert not {"DriftWarning", "SelfHealWarning"} & conditions(app).keys()
        assert "repair-counts" not in json.dumps(app["status"]["operationState"])
        assert not [w for w in self.controller.writes()[before:] if w.split()[1] in kinds]


@pytest.fixture
def shop(kube, controller, tmp_path):
    return Shop(kube, controller, tmp_path)


def weights(backends):
    return [each.get("weight") for each in backends]


def rules(kube):
    return kube.get("HTTPRoute", "web")["spec"]["rules"]


def gateway(**more):
    routing = canary_routing("gatewayAPI", "web", "web.test")
    routing.strategy["trafficRouting"].update(more)
    routing.objects[-1]["metadata"]["annotations"] = dict(NO_PROXY)
    return copy.deepcopy(routing.objects), routing.strategy


def istio(kind, **spec):
    head = {"apiVersion": "networking.istio.io/v1beta1", "kind": kind}
    return {**head, "metadata": {"name": "web"}, "spec": spec}


def versions_of(kube, kind, name):
    """Starts to watch. The result gives every version of the object up to when it is called."""
    start = kube.get(kind, name)
    plural = f"{kind.lower()}s"
    path = f"/apis/{start['apiVersion']}/namespaces/{kube.namespace}/{plural}"
    query = f"watch=1&timeoutSeconds=1&resourceVersion={start['metadata']['resourceVersion']}"

    def since(cluster):
        events = map(json.loads, cluster.kubectl("get", "--raw", f"{path}?{query}").splitlines())
        return [each["object"] for each in events if each["object"]["metadata"]["name"] == name]

    return since


@pytest.mark.parametrize("way", ["apply", "replace", "client-side"])
def test_a_sync_keeps_the_weights_that_the_chart_lacks(shop, kube, cluster, sluice, way):
    routing = canary_routing("traefik", "web", "web.test")
    split = next(each for each in routing.objects if each["kind"] == "TraefikService")
    for backend in split["spec"]["weighted"]["services"]:
        del backend["weight"]
    if way == "client-side":
        # A server-side apply cannot take a repeated key in this list.
        split["metadata"]["finalizers"] = ["example.test/twice"] * 2
    options = ["Replace=true"] if way == "replace" else []
    shop.deploy(routing.objects, routing.strategy, options=options)
    shop.publish("web:2")
    since = versions_of(kube, "TraefikService", "web")

    split["spec"]["weighted"]["services"][1]["passHostHeader"] = False
    shop.publish()
    sluice("sync", "application/web")
    settled(kube, "web", health="Suspended")

    versions = since(cluster)
    assert versions[-1]["spec"]["weighted"]["services"][1]["passHostHeader"] is False
    assert (way == "client-side") == any(
        entry["manager"] == "sluice-client-side-apply"
        for entry in versions[-1]["metadata"]["managedFields"]
    )
    for each in versions:
        assert weights(each["spec"]["weighted"]["services"]) == [70, 30]
        assert any(key.startswith("sluice.dev/routed-") for key in each["metadata"]["annotations"])
    assert "sluice.dev/routing" in kube.get("Rollout", "web")["metadata"]["annotations"]
    shop.assert_no_repair("traefikservices", "services")
    if way == "client-side":
        del split["metadata"]["finalizers"]
        kube.patch("TraefikService", "web", {"metadata": {"finalizers": None}})
        shop.publish()


def test_a_header_rule_alone_is_not_drift(shop, kube, release):
    steps = [{"setCanaryScale": {"replicas": 1}}, {"setHeaderRoute": BETA}, {"pause": {}}]
    shop.deploy(*gateway(managedRoutes=[{"name": "beta"}]), steps=steps)
    shop.publish("web:2")
    assert [rule.get("name") for rule in rules(kube)] == [None, "beta"]
    shop.assert_no_repair("httproutes")

    release.promote()
    settled(kube, "web")
    assert len(rules(kube)) == 1
    shop.assert_no_repair("httproutes")


def test_other_changes_to_the_same_list_still_sync_and_still_drift(shop, kube, sluice):
    shop.deploy(*gateway())
    shop.publish("web:2")
    assert not diff(sluice, "application/web")["groups"]

    kube.patch("Application", "web", {"spec": {"syncPolicy": {"automated": None}}})
    source = shop.source("HTTPRoute")["spec"]["rules"]
    source[0]["timeouts"] = {"request": "9s"}
    shop.repo.publish(*shop.manifests())
    (group,) = diff(sluice, "application/web")["groups"]
    assert list(changes(group)["changed HTTPRoute web"]) == ["spec.rules[0].timeouts.request"]

    docs = {"matches": [{"path": {"value": "/docs"}}], "backendRefs": [{"name": "d", "port": 80}]}
    source.insert(0, docs)
    automated = {"automated": {"selfHeal": True}}
    kube.patch("Application", "web", {"spec": {"syncPolicy": automated}})
    shop.publish()
    wanted = rules(kube)
    assert [weights(rule["backendRefs"]) for rule in wanted] == [[1], [70, 30]]
    assert wanted[1]["timeouts"] == {"request": "9s"}

    tampered = copy.deepcopy(wanted)
    tampered[1]["backendRefs"][1]["port"] = 81
    kube.patch("HTTPRoute", "web", {"spec": {"rules": tampered}})
    wait_for(lambda: rules(kube) == wanted, "self-heal to restore the port")


def test_alb_ping_pong_stays_synced_after_every_release(shop, kube):
    backend = {"service": {"name": "root", "port": {"name": "use-annotation"}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    groups = [{"ServiceName": "ping", "ServicePort": "80", "Weight": 100}]
    action = json.dumps({"Type": "forward", "ForwardConfig": {"TargetGroups": groups}})
    marks = {ACTION: action, **NO_PROXY}
    ingress = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "web", "annotations": marks},
        "spec": {"rules": [{"http": {"paths": paths}}]},
    }
    strategy = {
        "pingPong": {"pingService": "ping", "pongService": "pong"},
        "trafficRouting": {"alb": {"ingress": "web", "rootService": "root", "servicePort": 80}},
    }

    def serving():
        live = json.loads(kube.get("Ingress", "web")["metadata"]["annotations"][ACTION])
        return [g["ServiceName"] for g in live["ForwardConfig"]["TargetGroups"] if g["Weight"]]

    shop.deploy([service("ping", "web"), service("pong", "web"), ingress], strategy, HALT[:1])
    seen = [serving()]
    for image in ("web:2", "web:3"):
        shop.publish(image, health="Healthy")
        shop.assert_no_repair("ingresses", "services")
        seen.append(serving())
    assert seen[0] == seen[2] != seen[1]

    # Without its Rollout, the Ingress is the source's again.
    publish(kube, shop.repo, *shop.objects)
    wait_for(lambda: kube.get("Ingress", "web")["metadata"]["annotations"][ACTION] == action)


def test_istio_subsets_keep_their_hashes_through_a_sync(shop, kube):
    sides = {"stable": 100, "canary": 0}
    route = [{"destination": {"host": "web", "subset": s}, "weight": w} for s, w in sides.items()]
    subsets = [{"name": side, "labels": {"app": "web"}} for side in sides]
    objects = [
        istio("VirtualService", http=[{"route": route}]),
        istio("DestinationRule", host="web", subsets=subsets),
    ]
    rule = {"name": "web", "stableSubsetName": "stable", "canarySubsetName": "canary"}
    config = {"virtualService": {"name": "web"}, "destinationRule": rule}
    shop.deploy(objects, {"trafficRouting": {"istio": config}})
    shop.publish("web:2")

    subsets[1]["labels"]["tier"] = "front"
    shop.publish()
    status = kube.get("Rollout", "web")["status"]
    assert [each["labels"] for each in kube.get("DestinationRule", "web")["spec"]["subsets"]] == [
        {"app": "web", HASH: status["stableRS"]},
        {"app": "web", HASH: status["currentPodHash"], "tier": "front"},
    ]
    assert weights(kube.get("VirtualService", "web")["spec"]["http"][0]["route"]) == [70, 30]
    shop.assert_no_repair("virtualservices", "destinationrules")


def shared_route(router, names):
    """One object with a rule for each Rollout, and what each has under trafficRouting."""
    if router == "gatewayAPI":
        route = gateway()[0][-1]
        route["spec"]["rules"] = [
            {
                "matches": [{"path": {"value": f"/{name}"}}],
                "backendRefs": [{"name": f"{name}-{side}", "port": 80} for side in SIDES],
            }
            for name in names
        ]
        config = {"plugins": {"argoproj-labs/gatewayAPI": {"httpRoute": "web"}}}
        return route, dict.fromkeys(names, config)
    http = [
        {"name": name, "route": [{"destination": {"host": f"{name}-{side}"}} for side in SIDES]}
        for name in names
    ]
    configs = {n: {"istio": {"virtualService": {"name": "web", "routes": [n]}}} for n in names}
    return istio("VirtualService", http=http), configs


@pytest.mark.parametrize("router", ["gatewayAPI", "istio"])
@pytest.mark.parametrize("names", [("web", "till"), ("till", "web")], ids="-".join)
def test_two_rollouts_and_an_application_share_a_route(shop, kube, release, router, names):
    route, configs = shared_route(router, sorted(names))
    steps = [{"setWeight": 30}, {"setHeaderRoute": BETA}, {"pause": {}}]
    strategies = {
        name: {
            **{f"{side}Service": f"{name}-{side}" for side in SIDES},
            "trafficRouting": {**configs[name], "managedRoutes": [{"name": "beta"}]},
            "scaleDownDelaySeconds": 0,
        }
        for name in names
    }
    till = rollout("till", steps=steps, canary=strategies["till"])
    services = [service(f"{name}-{side}", name) for name in names for side in SIDES]
    shop.deploy([route, till, *services], strategies["web"], steps)

    def count_rules():
        spec = kube.get(route["kind"], "web")["spec"]
        return len(spec.get("rules") or spec["http"])

    for count, name in enumerate(names, 3):
        if name == "till":
            container(till)["image"] = "till:2"
        shop.publish("web:2" if name == "web" else None, health=None)
        release.named(name).wait_until_paused()
        assert count_rules() == count
    shop.assert_no_repair("httproutes", "virtualservices")

    release.named(names[0]).promote()
    release.named(names[0]).wait_until_healthy()
    shop.assert_no_repair("httproutes", "virtualservices")
    assert count_rules() == 3


def test_the_serving_label_in_a_selector_is_kept(kube, controller, tmp_path):
    repo, web = Manifests(tmp_path), service("web", "web")
    commit = repo.publish(web)
    controller.start()
    kube.apply(application("web", kube.namespace, repo.source()))
    settled(kube, "web", commit)

    selector = {"app": "web", "sluice.dev/serving": "true"}
    kube.patch("Service", "web", {"spec": {"selector": selector}})
    web["spec"]["ports"][0]["port"] = 81
    publish(kube, repo, web)
    spec = kube.get("Service", "web")["spec"]
    assert (spec["selector"], spec["ports"][0]["port"]) == (selector, 81)


def test_a_blue_green_pause_is_suspended_and_says_how_to_go_on(kube, controller, tmp_path):
    def edition(image):
        strategy = {"activeService": "web", "autoPromotionEnabled": False}
        return service("web", "web"), rollout(image=image, blue_green=strategy)

    repo = Manifests(tmp_path)
    commit = repo.publish(*edition("web:1"))
    controller.start()
    kube.apply(application("web", kube.namespace, repo.source()))
    settled(kube, "web", commit)

    message = publish(kube, repo, *edition("web:2"), health="Suspended")["status"]["health"][
        "message"
    ]
    assert "sluice promote rollout/web" in message
    assert "BlueGreenPause" not in message


@pytest.mark.parametrize(("image", "health"), [("web:1", "Healthy"), ("web:not-exist", "Degraded")])
def test_an_experiment_has_the_health_of_its_outcome(kube, controller, tmp_path, image, health):
    pods = rollout(image=image)["spec"]
    template = {"name": "a", "selector": pods["selector"], "template": pods["template"]}
    spec = {"duration": "1s", "templates": [template]}
    if health == "Degraded":
        spec["progressDeadlineSeconds"] = 1
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Experiment"}
    repo = Manifests(tmp_path)
    commit = repo.publish({**head, "metadata": {"name": "trial"}, "spec": spec})
    controller.start()
    kube.apply(application("web", kube.namespace, repo.source()))

    settled(kube, "web", commit, health=health)
    phase = kube.get("Experiment", "trial")["status"]["phase"]
    assert phase == {"Healthy": "Successful", "Degraded": "Failed"}[health]
