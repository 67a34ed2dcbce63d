"""The fixtures that the harness offers to the author of a plugin."""

import pytest

from sluice_sandbox import http_get
from support import plugin_metric, plugin_step, wait_for

Failure = pytest.fail.Exception


def webhook(url):
    return plugin_step("webhook", {"url": url})


def test_the_registry_and_prometheus_start_when_asked_for(sandbox, request):
    assert not {"registry.log", "prometheus.log"} & {p.name for p in sandbox.directory.iterdir()}
    assert http_get(f"http://{request.getfixturevalue('registry')}/v2/") == b"{}"
    assert sandbox.query("count(up)") == [1]


def test_a_release_is_promoted_aborted_and_retried(release, http_server):
    release.create(webhook(http_server.reply("/check")), {"pause": {}}, {"pause": {}})
    with pytest.raises(LookupError, match="step 0 has no Run"):
        release.step(0)

    release.start("web:2")
    assert release.wait_until_paused()["currentStepIndex"] == 1
    assert release.step(0)["phase"] == "Successful"
    release.promote()
    assert release.wait_until_paused()["currentStepIndex"] == 2

    release.abort()
    stable = release.wait_until_aborted()["stableRS"]
    release.wait_for_step(0, "Successful", "Abort")
    release.retry()
    assert release.wait_until_paused()["currentStepIndex"] == 1
    release.promote(full=True)
    assert release.wait_until_healthy()["stableRS"] != stable


def test_a_wait_fails_at_once_when_the_release_ends_otherwise(release, http_server):
    release.create(webhook(http_server.reply("/check", 403)))
    with pytest.raises(Failure, match="has web:1 already"):
        release.start("web:1")
    release.start("web:2")
    with pytest.raises(Failure, match=r"Rollout web is Aborted, not Healthy.*403"):
        release.wait_until_healthy()

    http_server.reply("/check")
    release.start("web:3")
    with pytest.raises(Failure, match="Rollout web is Healthy, not Aborted"):
        release.wait_until_aborted()
    with pytest.raises(Failure, match=r"Rollout typo is Invalid, not Healthy.*10x"):
        release.named("typo").create({"pause": {"duration": "10x"}})


def test_a_release_can_have_pods_that_never_get_ready(release):
    release.create()
    release.start("web:2", pod={"ready": False})
    release.timeout = 1
    with pytest.raises(Failure, match="waited 1 s for Rollout web: Healthy"):
        release.wait_until_healthy()
    release.timeout = 90
    release.start("web:2")
    release.wait_until_healthy()


def test_an_analysis_asks_a_metric_plugin(controller, release, http_server, sluice):
    program = sluice.program.parent / "../libexec/sluice/plugins/web"
    controller.start(metric_plugins={"acme/web": {"location": program, "timeout": "1m"}})
    config = {"url": http_server.reply("/errors", body={"rate": 0.5}), "jsonPath": "{$.rate}"}
    metric = plugin_metric("acme/web", config, successCondition="result < 0.1")
    release.create(release.analysis(metric))
    release.start()
    release.wait_until_aborted()
    assert [(m["phase"], m["value"]) for m in release.measurements()] == [("Failed", "0.5")]


def test_a_plugin_that_is_not_built_is_named(controller):
    with pytest.raises(Failure, match=r"plugin acme/x: there is no file /.*/build/x\."):
        controller.start(step_plugins={"acme/x": "build/x"})


def test_a_plugin_is_a_gate_between_waves(waves, http_server):
    waves.create(webhook(http_server.reply("/gate")), {"pause": {}})
    waves.start("1.1.0")
    waves.wait_for_gate(1, "Running")
    assert waves.gate(0)["phase"] == "Successful"
    assert waves.versions() == {"staging": "1.1.0", "production": "1.0.0"}
    waves.promote()
    waves.wait_until_healthy()

    http_server.reply("/gate", 403)
    waves.start("1.2.0")
    assert "403" in waves.wait_until_halted()["message"]
    assert waves.versions() == {"staging": "1.2.0", "production": "1.1.0"}


def test_an_aborted_release_in_waves_rolls_back(waves):
    waves.create({"pause": {}}, on_failure="Rollback")
    waves.start()
    wait_for(lambda: waves.status["phase"] == "Paused")
    waves.abort()
    waves.wait_until_rolled_back()
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}
