"""Upgrades and idle plugins, and how `sluice plugin list` shows them."""

import json

import pytest

from support import plugin_step, secret, wait_for
from support.releases import CANARIES
from support.unruly import Unruly, children_of, is_running, write_program

QUICK = {"errorBackoff": "300ms", "minRequeue": "50ms"}
ELECT = ("--leader-elect", "--lease-duration=4s")


@pytest.fixture
def unruly(tmp_path):
    return Unruly(tmp_path)


@pytest.fixture
def plugins(sluice, namespace):
    """Returns the rows of `plugin list` by name."""

    def rows(*flags):
        done = sluice(
            "plugin", "list", "--home-namespace", namespace, "-o", "json", *flags, check=False
        )
        found = {row["name"]: row for row in json.loads(done.stdout or "[]")}
        unknown = all(row["state"] == "Unknown" for row in found.values())
        assert done.returncode == int(unknown), done.stderr
        return found

    return rows


def config(*entries):
    return {"stepPlugins": list(entries), "pluginDefaults": QUICK}


def test_an_abort_reaches_the_old_process_after_a_bad_upgrade(
    controller, kube, release, unruly, plugins
):
    controller.start(*CANARIES, config=config(unruly.entry()))
    release.create(unruly.answering("RUNNING"))
    release.start()
    release.wait_for_message("v1")
    (old,) = unruly.pids()

    controller.configure(config(unruly.entry("--fault", "init-fails", "--label", "v2")))
    wait_for(lambda: len(unruly.events("Init")) >= 2)
    release.abort()
    assert wait_for(lambda: unruly.events("Abort"))[0]["pid"] == old

    row = plugins()[unruly.name]
    assert (row["kind"], row["version"], row["state"]) == ("step", "v1", "UpgradeFailed")
    assert "no licence" in row["lastError"]
    (event,) = kube.events("sluice-config")
    assert (event["reason"], "no licence" in event["message"]) == ("PluginUpgradeFailed", True)

    # The same failure again is no news.
    version, tries = kube.get("Lease", "plugins.sluice")["metadata"], len(unruly.pids())
    wait_for(lambda: len(unruly.pids()) > tries)
    assert kube.get("Lease", "plugins.sluice")["metadata"] == version

    controller.configure(config(unruly.entry("--label", "v3")))
    wait_for(lambda: not is_running(old))
    row = plugins()[unruly.name]
    assert (row["version"], row["state"], "lastError" in row) == ("v3", "Running", False)


def test_a_bundled_plugin_has_a_process_only_while_in_use(
    controller, release, http_server, plugins
):
    step = plugin_step("webhook", {"url": http_server.reply("/hook", 200)})
    controller.start(*CANARIES, config=config({"name": "webhook", "idleTimeout": "300ms"}))
    assert {row["state"] for row in plugins().values()} == {"Idle"}
    assert children_of(controller.pid) == []

    release.create(step)
    for image in ("web:2", "web:3"):
        release.start(image)
        release.wait_until_healthy()
        assert release.step()["phase"] == "Successful"
        wait_for(lambda: children_of(controller.pid) == [])
    row = plugins()["webhook"]
    assert (row["state"], row["type"], "lastError" in row) == ("Idle", "webhook", False)
    assert not [series for series in controller.metrics() if "plugin_restarts" in series]


def test_a_call_in_flight_keeps_a_plugin_from_being_idle(controller, release, unruly):
    controller.start(*CANARIES, config=config(unruly.entry(idleTimeout="50ms")))
    release.create(unruly.step("slow"))
    release.start()
    assert release.wait_for_step(0, "Successful")["executions"] == 1
    wait_for(lambda: not any(map(is_running, unruly.pids())))


def test_mistakes_show_and_secrets_do_not(controller, kube, sluice, http_server, plugins):
    done = sluice("plugin", "list", "--home-namespace", kube.namespace, check=False)
    assert (done.returncode, "no controller has published" in done.stderr) == (1, True)

    url = http_server.reply("/p", 404).replace("//", "//robot:s3cret@") + "?key=s3cret"
    entries = [{"name": "acme/gone", "location": url}, {"name": "webhook", "disabled": True}]
    controller.start(*CANARIES, config={**config(*entries), "metricProviderPlugins": "- nme: x"})
    wait_for(lambda: plugins()["acme/gone"]["state"] == "Failing")
    text = sluice("plugin", "list", "--home-namespace", kube.namespace).stdout
    rows = {line.split()[0]: line.split(maxsplit=4)[1:] for line in text.splitlines()}
    assert rows["NAME"] == ["KIND", "VERSION", "STATE", "LAST ERROR"]
    assert rows["webhook"] == ["step", "-", "Disabled", "-"]
    assert rows["acme/gone"][3].endswith("answered HTTP 404")
    assert rows["sluice-config"][:3] == ["ConfigMap", "-", "Invalid"]
    assert "metricProviderPlugins[0]" in rows["sluice-config"][3]
    assert "s3cret" not in json.dumps(kube.list("Lease"))

    controller.configure(config())
    kube.delete("Lease", "plugins.sluice")
    wait_for(lambda: plugins()["webhook"]["state"] == "Idle")
    assert not {"sluice-config", "acme/gone"} & set(plugins())


def test_a_plugin_that_cannot_run_is_failing_called_or_not(
    controller, kube, release, tmp_path, plugins
):
    script = write_program(tmp_path / "script", b"#!/bin/sh\n")
    (tmp_path / "plain").write_text("#!/bin/sh\n")
    keys = {"location": f"script://{script}", "envFrom": [{"secretRef": {"name": "login"}}]}
    entries = [{"name": "called", **keys}, {"name": "unused", **keys}]
    plain = {"name": "plain", "location": f"script://{tmp_path}/plain"}
    controller.start(*CANARIES, config=config(*entries, plain))
    release.create(plugin_step("called", {}))
    release.start()
    release.wait_for_message('no Secret "login"')

    def states():
        return [plugins()[name]["state"] for name in ("called", "unused", "plain")]

    wait_for(lambda: states() == ["Failing"] * 3)
    assert 'no Secret "login"' in plugins()["unused"]["lastError"]
    assert "not executable" in plugins()["plain"]["lastError"]
    kube.apply(secret("login", TOKEN="first-value"))
    wait_for(lambda: states() == ["Ready", "Idle", "Failing"])


@pytest.mark.parametrize("flags", [(), ELECT], ids=["alone", "elected"])
def test_a_dead_leaders_state_is_unknown(controller, controllers, release, unruly, plugins, flags):
    leader = controller.start(*CANARIES, *flags, config=config(unruly.entry()))
    release.create(unruly.step())
    release.start()
    release.wait_until_healthy()
    wait_for(lambda: plugins()[unruly.name]["state"] == "Running")
    leader.kill()
    assert plugins("--timeout=2s")[unruly.name]["state"] == "Unknown"

    controllers().start(*CANARIES, *flags)
    wait_for(lambda: plugins()[unruly.name]["state"] == "Idle")


def test_the_state_is_written_once_at_rest(controller, kube, plugins):
    def writes(name):
        requests = [event for event in controller.requests() if event["verb"] == "patch"]
        return sum(event["objectRef"].get("name") == name for event in requests)

    controller.start(*CANARIES, *ELECT)
    wait_for(plugins)
    renewals = writes("sluice")
    wait_for(lambda: writes("sluice") >= renewals + 3)
    assert writes("plugins.sluice") == 1
