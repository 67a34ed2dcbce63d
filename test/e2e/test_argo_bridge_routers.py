"""Argo Rollouts' router plugins get the calls that they expect, behind argo-bridge."""

import json

import grpc
import pytest

from support import rollout, wait_for
from support.argo_bridge import bridged, build_argo_plugin
from support.plugin_commands import plugin
from support.plugin_process import ROLLOUT


@pytest.fixture(scope="module")
def argo_plugin(tmp_path_factory):
    return build_argo_plugin(tmp_path_factory)


@pytest.fixture(scope="module")
def bridge(argo_plugin):
    with bridged(argo_plugin, "trafficrouter") as process:
        yield process


class Routed:
    """A Rollout that the bridge has not seen before."""

    def __init__(self, bridge, folder):
        self.bridge, self.journal, self.sequence = bridge, folder / "journal", 0
        self.resource = {**ROLLOUT, "uid": str(folder), "json": json.dumps(rollout("cart"))}

    def request(self, weight, config=None, canary_hash="new", **fields):
        self.sequence += 1
        return {
            "resource": self.resource,
            "plugin_name": "argo/router",
            "config_json": {"journal": str(self.journal), **(config or {})},
            "stable": {"service": "stable", "hash": "old", "weight": 100 - weight},
            "canary": {"service": "canary", "hash": canary_hash, "weight": weight},
            "sequence": self.sequence,
            **fields,
        }

    def calls(self):
        return self.journal.read_text().splitlines() if self.journal.exists() else []

    def route(self, *args, **fields):
        """Returns the calls that the plugin got."""
        self.journal.unlink(missing_ok=True)
        self.reply = self.bridge.call("RouterPlugin/Route", **self.request(*args, **fields))
        return self.calls()


@pytest.fixture
def cart(bridge, tmp_path):
    return Routed(bridge, tmp_path)


def sync(weights, *routes):
    return ["UpdateHash new old", f"SetWeight canary={weights}", *routes, "VerifyWeight"]


def header(name, header_name="x-beta"):
    rule = {"name": name, "match": [{"headerName": header_name, "headerValue": {"exact": "1"}}]}
    return {"name": name, "header_json": json.dumps(rule)}


def test_it_is_an_external_router(bridge):
    assert bridge.call("Plugin/InitPlugin") == {"type": "ArgoProbe", "serves_routes": True}
    assert bridge.call("RouterPlugin/Describe")["external"]


def test_a_release_ends_with_the_removal_of_its_routes(cart):
    assert cart.route(0) == ["RemoveManagedRoutes", *sync(0)]
    assert cart.route(20) == sync(20)
    assert cart.reply == {"phase": "SUCCESSFUL"}
    assert cart.route(0) == ["RemoveManagedRoutes", *sync(0)]
    assert cart.route(0) == sync(0)


def test_the_weight_leaves_before_the_hash_changes(cart):
    cart.route(20)
    calls = cart.route(0, canary_hash="third")
    assert calls.index("SetWeight canary=0") < calls.index("UpdateHash third old")


def test_a_managed_route_is_set_once(cart):
    mirror = {"name": "b", "mirror_json": '{"name":"b"}'}
    removal, set_a = "RemoveManagedRoutes a b", "SetHeaderRoute a x-beta"
    assert cart.route(10, routes=[header("a"), {"name": "b"}]) == [removal, *sync(10, set_a)]
    assert cart.route(20, routes=[header("a"), {"name": "b"}]) == sync(20)
    assert cart.route(20, routes=[header("a"), mirror]) == sync(20, "SetMirrorRoute b")
    assert cart.route(20, routes=[header("a"), {"name": "b"}]) == [removal, *sync(20, set_a)]
    changed = cart.route(20, routes=[header("a", "x-new"), {"name": "b"}])
    assert changed == [removal, *sync(20, "SetHeaderRoute a x-new")]
    assert cart.route(20) == ["RemoveManagedRoutes a", *sync(20)]


def test_a_route_that_may_be_half_set_is_removed_before_the_next_try(cart):
    cart.route(10, {"fail": "SetHeaderRoute"}, routes=[header("a")])
    assert cart.reply == {"phase": "ERROR", "message": "SetHeaderRoute: told to fail"}
    again = cart.route(10, routes=[header("a")])
    assert again == ["RemoveManagedRoutes a", *sync(10, "SetHeaderRoute a x-beta")]


def test_an_abort_moves_the_weight_though_a_route_cannot_be_removed(cart):
    cart.route(10, routes=[header("a")])
    assert "SetWeight canary=0" in cart.route(0, {"fail": "RemoveManagedRoutes"})
    assert cart.reply["phase"] == "ERROR"


def test_experiments_are_removed_as_argo_removes_them(cart):
    a, b = ({"service": name, "weight": 5} for name in "ab")
    assert cart.route(10, experiments=[a, b]) == sync("10 a=5 b=5")
    one_ends = cart.route(10, experiments=[b], former_experiments=[{"service": "a"}])
    assert one_ends == ["SetWeight canary=10 -a -b", *sync("10 b=5")]
    assert cart.route(10, experiments=[{"service": "b"}]) == ["SetWeight canary=10 -b", *sync(10)]


def test_a_weight_that_is_not_verified_is_still_running(cart):
    cart.route(10, {"unverified": True})
    assert (cart.reply["phase"], cart.reply["requeue_after_ms"]) == ("RUNNING", 5000)


def test_a_late_call_is_ignored(cart):
    cart.route(0, sequence=9)
    assert cart.route(50, sequence=8) == []
    assert cart.reply == {"phase": "ERROR", "message": "split 8 was replaced by split 9"}


def test_a_call_waits_for_a_cancelled_one_which_goes_no_further(cart, bridge, tmp_path):
    release = tmp_path / "release"
    held = cart.request(50, {"holdUntil": str(release)}, routes=[header("a")])
    first = bridge.start_call("RouterPlugin/Route", **held)
    wait_for(lambda: "SetWeight canary=50" in cart.calls())
    first.cancel()
    before = cart.calls()
    try:
        reply = bridge.call("RouterPlugin/Route", timeout=0.5, **cart.request(0))
    except grpc.RpcError as error:
        reply = {"phase": "ERROR", "code": error.code()}
    assert (reply["phase"], cart.calls()) == ("ERROR", before)

    (tmp_path / "other").mkdir()
    assert Routed(bridge, tmp_path / "other").route(20) == sync(20)

    abort = bridge.start_call("RouterPlugin/Route", **cart.request(0))
    release.touch()
    abort.result()
    assert cart.calls() == [*before, "RemoveManagedRoutes", *sync(0)]


def test_the_check_finds_the_kind_and_ends_at_rest(argo_plugin, tmp_path):
    config = json.dumps({"journal": str(tmp_path / "journal")})
    flags = ("--strict", "--name", "argo/router", "--config", config)
    done = plugin("check", argo_plugin, *flags, "--", "trafficrouter")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all traffic is back" in done.stdout
    assert (tmp_path / "journal").read_text().splitlines()[-2] == "SetWeight canary=0"
