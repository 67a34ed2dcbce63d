"""`sluice lint` on Rollouts with routers, their routing objects, and Experiments."""

import subprocess

import pytest
import yaml

from sluice_sandbox.testing.routes import canary_routing
from support import SLUICE, rollout
from support.controller import check_for_sanitizer_report

GATEWAY = "argoproj-labs/gatewayAPI"
ALB = {"ingress": "a", "servicePort": 80}
SERVICES = {"stableService": "web-stable", "canaryService": "web-canary"}
MATCH = [{"headerName": "a", "headerValue": {"regex": "b"}}]
HEADER = [{"setHeaderRoute": {"name": "beta", "match": MATCH}}]
MIRROR = [{"setMirrorRoute": {"name": "beta", "match": [{"path": {"prefix": "/"}}]}}]
ROUTES = {"managedRoutes": [{"name": "beta"}]}


@pytest.fixture
def lint(tmp_path):
    def run(*objects, others=None):
        files = {"in.yaml": objects, **(others or {})}
        for name, documents in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(yaml.safe_dump_all(documents))
        command = [SLUICE, "lint", *sorted(files)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        check_for_sanitizer_report(done.stderr)
        return done

    return run


def routed(steps=(), **routing):
    return rollout(steps=steps, canary={**SERVICES, "trafficRouting": routing})


def whole(router="gatewayAPI", **changes):
    routing = canary_routing(router, "web", "web.test")
    return [rollout(canary={**routing.strategy, **changes}), *routing.objects]


def config_map(**data):
    metadata = {"name": "sluice-config"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


@pytest.mark.parametrize("router", ["gatewayAPI", "nginx", "traefik"])
def test_a_rollout_passes_with_or_without_its_objects(lint, router):
    objects = whole(router)
    assert lint(*objects).stdout == lint(objects[0]).stdout == "1 object checked, 0 faults\n"


@pytest.mark.parametrize(
    ("manifest", "finding"),
    [
        (routed(nginx={"stableIngres": "a"}), "nginx.stableIngres: no such option (did you mean"),
        (routed(plugins={GATEWAY: {"httpRoutes": [{}]}}), "httpRoutes[0].name: is required"),
        (routed(plugins={"argoproj-labs/gatewayAP": {}}), f"(did you mean {GATEWAY}?)"),
        (routed(gatewayAPI={"httpRoute": "a"}), "trafficRouting.gatewayAPI: is no router"),
        (routed(HEADER, nginx={"stableIngress": "a"}, **ROUTES), "nginx: it cannot do step 1"),
        (routed(MIRROR, plugins={GATEWAY: {"httpRoute": "a"}}, **ROUTES), "it cannot do step 1"),
        (routed(HEADER, alb=ALB, **ROUTES), "ALB takes no regex"),
        (routed(alb=ALB, maxTrafficWeight=1000), "an ALB takes weights up to 999"),
        (config_map(trafficDrainDelay="soon"), "data.trafficDrainDelay: "),
    ],
)
def test_what_a_router_would_refuse_is_a_fault(lint, manifest, finding):
    done = lint(manifest)
    assert finding in done.stdout
    assert done.returncode == 1


def test_an_unsupported_router_is_the_only_fault_of_steps_that_need_one(lint):
    done = lint(routed([{"setCanaryScale": {"replicas": 1}}, *HEADER], apisix={}, **ROUTES))
    assert "apisix: is not supported" in done.stdout
    assert done.stdout.endswith("1 object checked, 1 fault\n")


def test_an_object_that_does_not_fit_is_a_fault(lint):
    done = lint(*whole(canaryService="typo"))
    assert "no rule has both of the Services web-stable and typo" in done.stdout
    assert done.returncode == 1


def test_a_rollout_is_checked_against_the_nearest_edition_of_its_object(lint):
    other = whole()[-1]
    other["spec"]["rules"] = []
    assert lint(*whole(), others={"a/route.yaml": [other]}).returncode == 0
    assert lint(whole()[0], others={"a/route.yaml": [other]}).returncode == 1


def test_an_object_that_may_fit_in_the_right_namespace_is_a_warning(lint):
    objects = whole()
    for backend in objects[-1]["spec"]["rules"][0]["backendRefs"]:
        backend["namespace"] = "shop"
    assert lint(*objects).stdout.endswith("0 faults, 1 warning\n")
    objects[0]["metadata"]["namespace"] = "shop"
    assert lint(*objects).stdout.endswith("0 faults\n")


def test_a_name_that_none_of_the_files_routes_has_is_a_warning(lint):
    done = lint(*whole(trafficRouting={"plugins": {GATEWAY: {"httpRoute": "wbe"}}}))
    assert "warning: " in done.stdout and "the files have no HTTPRoute wbe" in done.stdout
    assert done.returncode == 0


def test_a_router_must_be_in_the_list(lint):
    listed = config_map(
        trafficRouterPlugins="[{name: acme/edge, location: 'file:///edge'}]", trafficDrainDelay="1m"
    )
    assert lint(listed, routed(plugins={"acme/edge": {}})).stdout.endswith("0 faults\n")
    done = lint(listed, routed(plugins={"acme/mesh": {}}))
    assert "it needs a plugin named acme/mesh in trafficRouterPlugins" in done.stdout


def test_two_services_with_no_router_are_a_warning(lint):
    done = lint(rollout(canary=SERVICES))
    assert "warning: spec.strategy.canary.stableService: nothing splits traffic" in done.stdout
    assert done.returncode == 0
    assert "warning" not in lint(rollout(canary={"canaryService": "preview"})).stdout


def test_an_experiment_is_checked(lint):
    pods = rollout()["spec"]
    spec = {
        "templates": [{"name": "a", "selector": pods["selector"], "template": pods["template"]}]
    }
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Experiment", "metadata": {"name": "a"}}
    assert lint({**head, "spec": spec}).stdout == "1 object checked, 0 faults\n"
    assert "spec.duration: " in lint({**head, "spec": {**spec, "duration": "10x"}}).stdout


@pytest.mark.usefixtures("routing_crds")
def test_in_a_cluster_a_missing_or_unfit_object_is_a_fault(kube, namespace, sluice):
    def named(name, manifest):
        manifest["metadata"]["name"] = name
        return manifest

    for each in [
        *whole(),
        *whole("nginx")[1:],
        named("ingress", whole("nginx")[0]),
        named("lost", routed(traefik={"weightedTraefikServiceName": "none"})),
        named("tcp", routed(plugins={GATEWAY: {"tcpRoute": "none"}})),
        named("unfit", whole(canaryService="typo")[0]),
    ]:
        kube.apply(each)

    done = sluice("lint", "--cluster", "-n", namespace, check=False)
    _, lost, tcp, unfit, summary = done.stdout.splitlines()
    assert f"{namespace}/lost: " in lost and f"{namespace} has no TraefikService none" in lost
    assert f"{namespace}/tcp: " in tcp and "does not serve tcproutes" in tcp
    assert f"{namespace}/unfit: " in unfit and "no rule has both" in unfit
    assert (summary, done.returncode) == ("5 objects checked, 3 faults", 1)
