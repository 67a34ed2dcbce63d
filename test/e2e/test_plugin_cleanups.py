"""Terminate and Abort arrive with what Run had, whatever happens in between."""

import json

import pytest

from support import secret, wait_for
from support.migration import Migration
from support.rollouts import images

STATE = {"job": "db://shop/jobs/1", "build": "build-15432"}


@pytest.fixture
def plugin(tmp_path):
    return Migration(tmp_path)


def start_migration(plugin, release, **config):
    release.create({"setWeight": 50}, plugin.step(**config or {"url": "db://shop"}), replicas=2)
    release.start()
    release.wait_for_message("migrating")


def test_state_that_holds_a_secret_comes_back_equal(plugin, controller, kube, release, sluice):
    controller.start(config=plugin.config())
    kube.apply(secret("db", url="db://shop", port="5432"))
    references = {key: {"secretKeyRef": {"name": "db", "key": key}} for key in ("url", "port")}
    start_migration(plugin, release, **references)
    controller.restart()
    release.abort()
    wait_for(lambda: plugin.calls("abort"))

    assert all(call["state"] in ({}, STATE) for call in plugin.calls("run"))
    assert plugin.calls("abort")[0]["state"] == STATE
    assert release.step(1)["status"]["job"] == "*****/jobs/1"
    logs = sluice("plugin", "logs", "rollout/web").stdout
    assert "polling *****/jobs/1" in logs
    other = sluice("plugin", "logs", "rollout/web", "--plugin", "other", check=False)
    assert (other.returncode, "no call matches" in other.stderr) == (1, True)
    for public in (json.dumps(release.status), logs, controller.log()):
        assert "db://shop" not in public
        assert "15432" not in public


def test_state_that_holds_a_variable_outlasts_a_new_one(plugin, controller, kube, release):
    kube.apply(secret("db", URL="db://shop"))
    controller.start(config=plugin.config(envFrom=[{"secretRef": {"name": "db"}}]))
    start_migration(plugin, release)
    controller.stop()
    kube.apply(secret("db", A_TOKEN="hunter2", URL="db://shop"))
    release.abort()
    controller.restart()
    assert wait_for(lambda: plugin.calls("abort"))[0]["state"] == STATE


def test_a_long_abort_is_followed_across_a_restart(plugin, controller, kube, release):
    controller.start(config=plugin.config())
    start_migration(plugin, release)
    release.abort()
    wait_for(lambda: images(kube) == {"web:1": 2})
    wait_for(lambda: len(plugin.calls("abort")) > 10)
    controller.kill()
    controller.restart()
    release.wait_for_message("Abort of plugin acme/migrate is under way: undoing")
    plugin.let("cleanup.done")
    release.wait_for_step(1, "Successful", "Abort")


@pytest.mark.parametrize("change", ["edited", "removed"])
def test_terminate_gets_the_config_that_run_got(plugin, controller, kube, release, change):
    controller.start(config=plugin.config())
    start_migration(plugin, release)
    steps = [plugin.step(url="db://other")] if change == "edited" else [{"setWeight": 50}]
    kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": {"steps": steps}}}})
    first = wait_for(lambda: plugin.calls("terminate"))[0]
    assert (first["config"], first["state"]) == ({"url": "db://shop"}, STATE)


def test_a_step_that_passed_is_undone_only_by_an_abort(plugin, controller, kube, release):
    plugin.let("run.done")
    plugin.let("cleanup.done")
    controller.start(config=plugin.config())
    release.create(plugin.step(url="db://shop"), {"pause": {}})
    release.start()
    release.wait_until_paused()
    release.start("web:3")
    wait_for(lambda: "StepPluginNotUndone" in {event["reason"] for event in kube.events("web")})
    release.wait_until_paused()

    kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": {"steps": [{"pause": {}}]}}}})
    release.wait_until_paused()
    release.abort()
    release.wait_until_aborted()
    controller.settle("Rollout")
    assert [call["config"] for call in plugin.calls("abort")] == [{"url": "db://shop"}]


def test_an_abort_arrives_when_its_plugin_is_back(plugin, controller, release):
    controller.start(config=plugin.config())
    start_migration(plugin, release)
    plugin.let("broken")
    plugin.let("cleanup.done")
    controller.restart()
    release.abort()
    wait_for(lambda: release.step(1, "Abort")["executions"] > 5)
    release.wait_for_message("Abort of plugin acme/migrate failed", "cannot import the driver")
    (plugin.folder / "broken").unlink()
    release.wait_for_step(1, "Successful", "Abort")
    assert [call["state"] for call in plugin.calls("abort")] == [STATE]


def test_one_that_is_given_up_stays_until_it_is_sent_again(
    plugin, controller, kube, release, sluice
):
    controller.start(config=plugin.config(cleanupTimeout="1s"))
    start_migration(plugin, release)
    nothing = sluice("plugin", "retry", "rollout/web", check=False)
    assert (nothing.returncode, "no call to a plugin has been given up" in nothing.stderr) == (
        1,
        True,
    )
    release.abort()
    release.wait_for_message("given up after its cleanupTimeout of 1s: undoing")
    wait_for(lambda: "StepPluginTransition" in {event["reason"] for event in kube.events("web")})

    plugin.let("run.done")
    release.start("web:3")
    assert "sluice plugin retry rollout/web" in release.wait_until_healthy()["message"]
    assert "Abort of plugin acme/migrate failed" in sluice("status", "rollout/web").stdout
    plugin.let("cleanup.done")
    assert "Add --force" in sluice("plugin", "retry", "rollout/web", check=False).stderr
    flags = ("--call", "Abort", "--force", "--reason", "it is back")
    said = sluice("plugin", "retry", "rollout/web", *flags).stdout
    assert "plugin retry --call Abort --force, by " in sluice("history", "rollout/web").stdout
    assert (
        said == "Abort of step 2 (plugin acme/migrate) of an earlier attempt will be sent again\n"
    )
    wait_for(lambda: "message" not in release.status)
    assert plugin.calls("abort")[-1]["state"] == STATE


def test_a_deletion_waits_for_terminate_on_request(plugin, controller, kube, release):
    controller.start(config=plugin.config(cleanupOnDelete=True))
    start_migration(plugin, release)
    controller.stop()
    kube.delete("Rollout", "web")
    controller.restart()
    release.wait_for_message("deleting; Terminate of plugin acme/migrate is under way")
    plugin.let("cleanup.done")
    wait_for(lambda: not kube.find("Rollout", "web"))
    assert plugin.calls("terminate")[-1]["config"] == {"url": "db://shop"}


def test_a_person_can_end_the_wait(plugin, controller, kube, release, sluice):
    controller.start(config=plugin.config(cleanupOnDelete=True))
    start_migration(plugin, release)
    kube.delete("Rollout", "web")
    release.wait_for_message("sluice plugin dismiss rollout/web")
    assert not sluice("plugin", "dismiss", "rollout/web", "--reason", "undone by hand").stderr
    wait_for(lambda: not kube.find("Rollout", "web"))


def test_a_gate_is_undone_to_its_end_after_the_rollback(plugin, controller, waves, sluice):
    controller.start(config=plugin.config())
    waves.create(plugin.step(url="db://shop"), on_failure="Rollback")
    waves.start()
    waves.wait_for_message("migrating")
    assert "polling db://shop/jobs/1" in sluice("plugin", "logs", "applicationset/web").stdout
    waves.abort()
    assert "Abort of plugin acme/migrate is under way" in waves.wait_until_rolled_back()["message"]
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}
    plugin.let("cleanup.done")
    wait_for(lambda: "Abort of" not in waves.status["message"])
    assert plugin.calls("abort")[-1]["state"] == STATE
