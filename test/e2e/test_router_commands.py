"""`sluice plugin check` and `sluice plugin run` with routers."""

import re
import sys

import pytest
import yaml

from sluice_sandbox.testing.routes import canary_routing
from support import CHECKOUT, rollout
from support.plugin_commands import assert_conforms, failures, plugin

SDK = {"PYTHONPATH": str(CHECKOUT / "plugin-sdk/python/src")}
SPLITTER = """
apiVersion: acme.io/v1
kind: Splitter
metadata: {name: web}
spec: {backends: [{name: stable}, {name: canary}]}
"""
ISTIO_BY_HOST = """
- apiVersion: networking.istio.io/v1
  kind: VirtualService
  metadata: {name: web}
  spec:
    hosts: [web]
    http:
      - name: primary
        route:
          - {destination: {host: web-stable, port: {number: 80}}, weight: 100}
          - {destination: {host: web-canary, port: {number: 80}}, weight: 0}
"""
ISTIO_BY_SUBSET = """
- apiVersion: networking.istio.io/v1
  kind: VirtualService
  metadata: {name: web}
  spec:
    hosts: [web]
    http:
      - name: primary
        route:
          - {destination: {host: web, subset: stable}, weight: 100}
          - {destination: {host: web, subset: canary}, weight: 0}
- apiVersion: networking.istio.io/v1
  kind: DestinationRule
  metadata: {name: web}
  spec:
    host: web
    subsets: [{name: stable, labels: {app: web}}, {name: canary, labels: {app: web}}]
"""
ALB = """
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec:
    ingressClassName: alb
    rules:
      - http:
          paths:
            - path: /
              pathType: Prefix
              backend: {service: {name: web-stable, port: {name: use-annotation}}}
"""
SERVICES = {"stableService": "web-stable", "canaryService": "web-canary"}


def of_the_sandbox(router):
    routing = canary_routing(router, "web", "web.test")
    return routing.strategy, routing.objects


def example(objects, services=SERVICES, **routers):
    return {**services, "trafficRouting": routers}, yaml.safe_load(objects)


VIRTUAL_SERVICE = {"virtualService": {"name": "web"}}
SUBSETS = {"name": "web", "stableSubsetName": "stable", "canarySubsetName": "canary"}
BUNDLED = {
    "argoproj-labs/gatewayAPI": of_the_sandbox("gatewayAPI"),
    "gateway-api": of_the_sandbox("gatewayAPI"),
    "nginx": of_the_sandbox("nginx"),
    "traefik": of_the_sandbox("traefik"),
    "istio hosts": example(ISTIO_BY_HOST, istio=VIRTUAL_SERVICE),
    "istio subsets": example(
        ISTIO_BY_SUBSET, {}, istio={**VIRTUAL_SERVICE, "destinationRule": SUBSETS}
    ),
    "alb": example(ALB, alb={"ingress": "web", "servicePort": 80}),
}


def write_app(folder, case):
    strategy, objects = BUNDLED[case]
    manifest = rollout()
    manifest["spec"]["strategy"]["canary"] |= strategy
    (folder / "app.yaml").write_text(yaml.safe_dump_all([manifest, *objects]))
    return folder / "app.yaml"


@pytest.fixture
def flawed(tmp_path):
    (tmp_path / "splitter.yaml").write_text(SPLITTER)
    program = CHECKOUT / "test/e2e/programs/flawed_router.py"

    def run(command, flaw, *flags):
        flags = ("--objects", tmp_path / "splitter.yaml", *flags)
        return plugin(command, sys.executable, *flags, "--", program, flaw, env=SDK)

    return run


@pytest.mark.parametrize("case", BUNDLED)
def test_each_bundled_router_conforms(case, tmp_path):
    app = write_app(tmp_path, case)
    assert_conforms(plugin("check", case.split()[0], "--strict", "--objects", app))


def test_a_sound_router_passes_every_check(flawed):
    done = flawed("check", "none", "--strict")
    assert_conforms(done)
    skipped = re.findall(r"^skip  router: (.+?)  ", done.stdout, re.M)
    assert skipped == ["validate", "unknown key", "clean-up"]


@pytest.mark.parametrize(
    ("flaw", "check", "words"),
    [
        ("asks-for-secret", "describe", "may ask only for Ingresses"),
        ("asks-for-nothing", "describe", "names no objects"),
        ("wavers", "describe", "two different answers"),
        ("judges", "route", "a router gives no verdict"),
        ("strays", "route", "Splitter default/other, which it was not given"),
        ("ignores-weights", "weights", "do not each give other objects"),
        ("takes-percent", "total weight", "the same objects"),
        ("leaves-a-mark", "way back", "spec.released: (none) -> true"),
        ("ignores-hashes", "hashes", "the canary's hash is in no object"),
        ("keeps-routes", "header route", "its removal leaves a trace"),
        ("drops-mirrors", "mirror route", '"/sluice-check" is in no object'),
        ("keeps-experiments", "experiments", "its removal leaves a trace"),
        ("drops-labels", "foreign fields", "from the metadata of its Splitter"),
        ("rebuilds", "foreign fields", "from the spec of its Splitter"),
        ("counts", "repeated route", "spec.changes: 1 -> 2"),
        ("sets-an-owner", "own fields", "metadata.ownerReferences"),
    ],
)
def test_a_flaw_is_named(flawed, flaw, check, words):
    assert words in failures(flawed("check", flaw, "--strict"))[f"router: {check}"]


def test_a_check_without_the_objects_says_what_it_needs():
    done = plugin("check", "traefik", "--strict", "-c", "{weightedTraefikServiceName: web}")
    assert failures(done) == {
        "router: describe": "it needs TraefikService default/web of traefik.io/v1alpha1; "
        "give its manifest with --objects FILE"
    }
    assert "ok    router: way back" not in done.stdout


def test_run_prints_the_way_out_and_the_way_back(tmp_path):
    rule = "{name: beta, match: [{headerName: x-beta, headerValue: {exact: 'yes'}}]}"
    done = plugin(
        *("run", "gateway-api", "--objects", write_app(tmp_path, "gateway-api"), "--abort"),
        *("--weight", "25", "--experiment", "trial=5", "--header-route", rule),
    )
    assert done.returncode == 0, done.stderr
    _, out, back = done.stdout.split("> RouterPlugin/Route\n")
    for text in ("x-beta", "trial", "70", "25"):
        assert any(text in line for line in out.splitlines() if "HTTPRoute default/web" in line)
        assert any(text in line for line in back.splitlines() if "HTTPRoute default/web" in line)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--weight", "101"], 2, "--weight must be 0 to 100"),
        (["--experiment", "a=81"], 2, "SERVICE=WEIGHT, with 0 to 80"),
        (["--header-route", "{}"], 2, "--header-route: name: is required"),
        (["--mirror-route", "{name: m}"], 1, "does not claim mirror_routes"),
        (["--stable-service", "other"], 1, "Route ended as FATAL"),
        (["--config", "{nome: web}"], 1, "would hold the release"),
        (["--objects", "/no/such"], 2, "--objects: "),
    ],
)
def test_run_refuses_what_cannot_work(tmp_path, flags, status, words):
    done = plugin("run", "traefik", "--objects", write_app(tmp_path, "traefik"), *flags)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_a_script_is_no_router():
    done = plugin("check", "script:///bin/true", "--kind", "router")
    assert (done.returncode, "a router cannot be a script" in done.stderr) == (2, True)
