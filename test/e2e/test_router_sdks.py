"""Routers in C, Python and Go behave alike on the wire."""

import json
import sys

import pytest

from support import BUILD, CHECKOUT
from support.plugin_process import ROLLOUT, PluginProcess, go_build

CLAIMS = (
    "external",
    "header_routes",
    "mirror_routes",
    "experiments",
    "by_hash",
    "ping_pong",
    "needs_endpoints",
)
LARGE = 2**62 + 1  # a float cannot hold it


@pytest.fixture(scope="module", params=["c", "python", "go"])
def probe(request, tmp_path_factory):
    argv = [sys.executable, CHECKOUT / "test/e2e/probes/router.py"]
    if request.param == "c":
        argv = [BUILD / "plugin-sdk/c/sdk-router-probe"]
    if request.param == "go":
        source = CHECKOUT / "plugin-sdk/go/internal/routerprobe"
        argv = [go_build(source, tmp_path_factory.mktemp("go") / "probe")]
    with PluginProcess(*argv) as plugin:
        yield plugin


def describe(probe, action):
    return probe.call(
        "RouterPlugin/Describe", resource=ROLLOUT, plugin_name="edge", config_json={"do": action}
    )


def route(probe, action):
    backends = [{"name": name, "other": LARGE} for name in "sce"]
    return probe.call(
        "RouterPlugin/Route",
        resource=ROLLOUT,
        plugin_name="edge",
        config_json={"do": action},
        total_weight=1000,
        stable={"service": "s", "hash": "old", "weight": 900},
        canary={"service": "c", "hash": "new"},
        experiments=[{"service": "e", "weight": 100}],
        former_experiments=[{"service": "f"}],
        routes=[
            {"name": "h", "header_json": '{"a":1}'},
            {"name": "m", "mirror_json": "{}"},
            {"name": "gone"},
        ],
        objects_json=[json.dumps({"spec": {"backends": backends}})],
        sequence=7,
    )


def test_init_claims_routes(probe):
    assert probe.call("Plugin/InitPlugin") == {"type": "probe", "serves_routes": True}


def test_validate_is_served(probe):
    (problem,) = probe.call("RouterPlugin/Validate", config_json={"other": 1})["problems"]
    assert (problem["field"], problem["unknown_key"]) == ("other", True)


@pytest.mark.parametrize("claim", CLAIMS)
def test_every_field_of_a_description_is_sent(probe, claim):
    by_name = {"api_versions": ["a.io/v1"], "kind": "A", "name": "cart", "created": True}
    by_label = {"api_versions": ["b.io/v2", "b.io/v1"], "kind": "B", "namespace": "edge"}
    assert describe(probe, claim) == {
        "objects": [by_name, {**by_label, "selector_json": "{}"}],
        claim: True,
    }


def test_every_field_reaches_a_route_and_its_changes_come_back(probe):
    reply = route(probe, "")
    changed, added = map(json.loads, reply.pop("objects_json"))
    assert reply == {"phase": "RUNNING", "message": "lagging", "requeue_after_ms": 2000}
    assert changed["spec"]["backends"] == [
        {"name": name, "other": LARGE, "weight": weight}
        for name, weight in {"s": 900, "c": 0, "e": 100}.items()
    ]
    routes = [["h", {"a": 1}, None], ["m", None, {}], ["gone", None, None]]
    assert added == {"saw": ["cart", "edge", 1000, 7, "old", "new", "f", *routes]}


@pytest.mark.parametrize("call", [describe, route])
def test_an_error_comes_with_no_objects(probe, call):
    assert call(probe, "quit") == {"phase": "FATAL", "message": "no use"}
    crashed = call(probe, "crash")
    assert crashed.pop("message").endswith("crashed")
    assert crashed == {"phase": "ERROR"}
