"""Mistakes in a plugin's config are found before a release moves; outputs reach later steps."""

import pytest

from support import plugin_metric, plugin_step, secret, wait_for
from support.migration import NAME, Migration
from support.rollouts import images

HALF = {"setWeight": 50}


@pytest.fixture
def plugin(tmp_path):
    return Migration(tmp_path)


def assert_held(controller, kube, release, *words):
    status = release.wait_for_message("the release is held by step 2/2", *words)
    controller.settle("Rollout")
    assert status["phase"] == "Progressing"
    assert sorted(each["spec"]["replicas"] for each in kube.list("ReplicaSet")) == [0, 2]
    wait_for(lambda: "PluginRefused" in {event["reason"] for event in kube.events("web")})


def test_a_typo_holds_the_release_until_it_is_mended(controller, kube, release, http_server):
    url = http_server.reply("/ok")
    release.create(HALF, plugin_step("webhook", {"ulr": url}), replicas=2)
    release.start()
    assert_held(controller, kube, release, "config.ulr", "did you mean url")
    steps = [HALF, plugin_step("webhook", {"url": url})]
    kube.patch("Rollout", "web", {"spec": {"strategy": {"canary": {"steps": steps}}}})
    release.wait_until_healthy()


def test_a_typo_in_a_metric_holds_the_release(controller, kube, release):
    config = {"address": "http://127.0.0.1:1", "qeury": "up"}
    step = release.analysis({"name": "up", "provider": {"prometheus": config}})
    release.create(HALF, step, replicas=2)
    release.start()
    assert_held(controller, kube, release, "metric up", "provider.prometheus.qeury")


def test_a_name_holds_the_release_until_it_is_listed(plugin, controller, kube, release):
    release.create(HALF, plugin.step(), replicas=2)
    release.start()
    assert_held(controller, kube, release, "not configured: add it to stepPlugins")
    wait_for(lambda: "ReconciliationError" in {event["reason"] for event in kube.events("web")})
    controller.configure(plugin.config(namespaces=["team-*"]))
    assert_held(controller, kube, release, f"namespace {kube.namespace} may not use it")
    assert not plugin.calls("validate", "run")
    controller.configure(plugin.config(namespaces=["team-*", kube.namespace[:3] + "*"]))
    release.wait_for_message("migrating")


def test_another_namespace_gets_no_measurement(controller, kube, http_server):
    controller.start(config={"metricProviderPlugins": [{"name": "web", "namespaces": []}]})
    metric = plugin_metric("web", {"url": http_server.reply("/", body={})})
    run = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun"}
    kube.apply({**run, "metadata": {"name": "run"}, "spec": {"metrics": [metric]}})
    status = kube.wait_for("AnalysisRun", "run", phase="Error")["status"]
    assert "may not use it" in status["message"]
    assert (status["metricResults"][0]["error"], http_server.requests) == (1, [])


def test_a_plugin_that_does_not_answer_delays_no_other_step(plugin, controller, kube, release):
    plugin.let("hang")
    controller.start(config=plugin.config(timeout="1h"))
    release.create(HALF, {"pause": {}}, plugin.step(), replicas=2)
    release.start()
    release.wait_until_paused()
    assert images(kube) == {"web:1": 1, "web:2": 1}
    assert len(plugin.calls("validate")) == 1


def test_a_gate_holds_the_first_wave(plugin, controller, waves):
    controller.start(config=plugin.config())
    waves.create(plugin.step(ulr="db://shop"))
    waves.start()
    waves.wait_for_message(f"held by wave 1, gate 1 ({NAME}): config.ulr")
    controller.settle("ApplicationSet")
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}


def test_a_fatal_error_is_tried_again_only_on_request(plugin, controller, release, sluice):
    controller.start(config=plugin.config())
    release.create(plugin.step(fatal=True))
    release.start()
    release.wait_for_message("no such database. It is not tried again")
    controller.restart()
    controller.settle("Rollout")
    assert len(plugin.calls("run")) == 1
    plugin.let("run.done")
    sluice("plugin", "retry", "rollout/web")
    release.wait_until_healthy()


def test_outputs_reach_a_later_step_and_an_analysis(plugin, controller, kube, release, http_server):
    plugin.let("run.done")
    controller.start(config=plugin.config())
    kube.apply(secret("db", url=http_server.url))
    http_server.reply("/jobs/1")
    http_server.reply("/rows/3", body={"ok": True})
    metric = {
        "name": "rows",
        "successCondition": "result.ok",
        "provider": {"web": {"url": http_server.url + "/rows/{{args.rows}}"}},
    }
    spec = {"args": [{"name": "rows"}], "metrics": [metric]}
    template = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
    kube.apply({**template, "metadata": {"name": "rows"}, "spec": spec})
    args = [{"name": "rows", "value": "{{outputs.rows}}"}]
    release.create(
        plugin.step(url={"secretKeyRef": {"name": "db", "key": "url"}}),
        plugin_step("webhook", {"url": "{{outputs.job}}"}),
        {"analysis": {"templates": [{"templateName": "rows"}], "args": args}},
    )
    release.start()
    assert http_server.url not in str(release.wait_until_healthy())
    assert [request.path for request in http_server.requests] == ["/jobs/1", "/rows/3"]
