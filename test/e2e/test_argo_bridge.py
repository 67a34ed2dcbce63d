"""Plugins written for Argo Rollouts run unchanged, behind argo-bridge."""

import json
import subprocess

import grpc
import pytest

from support import rollout, wait_for
from support.argo_bridge import bridged, build_argo_plugin
from support.plugin_process import ROLLOUT, go_plugin

RESOURCE = {**ROLLOUT, "json": json.dumps(rollout("cart", image="cart:2"))}


@pytest.fixture(scope="module")
def argo_plugin(tmp_path_factory):
    return build_argo_plugin(tmp_path_factory)


@pytest.fixture(scope="module")
def steps(argo_plugin):
    with bridged(argo_plugin, "step") as bridge:
        yield bridge


@pytest.fixture(scope="module")
def metrics(argo_plugin):
    with bridged(argo_plugin, "metricprovider") as bridge:
        yield bridge


def test_the_bridge_serves_what_the_plugin_does(steps, metrics):
    assert steps.call("Plugin/InitPlugin") == {"type": "ArgoProbe", "serves_steps": True}
    assert metrics.call("Plugin/InitPlugin") == {"type": "ArgoProbe", "serves_metrics": True}


def test_the_bridge_refuses_no_config_since_argo_has_no_validate(steps, metrics):
    for bridge, service in ((steps, "StepPlugin"), (metrics, "MetricPlugin")):
        with pytest.raises(grpc.RpcError) as caught:
            bridge.call(f"{service}/Validate", config_json={"any": "thing"})
        assert caught.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_a_failed_init_is_passed_on(argo_plugin):
    with (
        bridged(argo_plugin, "step", INIT_ERROR="no licence") as bridge,
        pytest.raises(grpc.RpcError, match="no licence"),
    ):
        bridge.call("Plugin/InitPlugin")


def test_a_step_starts_and_its_output_is_drained(steps):
    assert steps.step({"print": 4 << 20}, resource=RESOURCE, plugin_name="argo/step") == {
        "phase": "RUNNING",
        "message": "argo/step saw cart:2",
        "requeue_after_ms": 1000,
        "status_json": {"started": True},
    }
    wait_for(lambda: "running cart" in steps.output())


@pytest.mark.parametrize(
    ("method", "config", "phase", "message"),
    [
        ("Run", {"phase": "Successful"}, "SUCCESSFUL", "saw cart:2"),
        ("Run", {"phase": "Failed"}, "FAILED", "saw cart:2"),
        ("Run", {"phase": "Successful", "error": "no answer"}, "ERROR", "no answer"),
        ("Run", {"phase": "Fine"}, "ERROR", 'unknown phase "Fine"'),
        ("Run", {}, None, "saw cart:2"),
        ("Terminate", {}, None, "terminated"),
        ("Abort", {}, "SUCCESSFUL", "undone"),
    ],
)
def test_step_replies(steps, method, config, phase, message):
    reply = steps.step(config, method, resource=RESOURCE, status_json={"started": True})
    assert reply.get("phase") == phase
    assert reply["message"].endswith(message)
    assert phase == "ERROR" or reply["status_json"] == {"started": True}


def test_a_wave_is_not_passed_off_as_a_rollout(steps):
    reply = steps.step({"phase": "Successful"}, resource={**RESOURCE, "kind": "ApplicationSet"})
    assert reply["phase"] == "ERROR"
    assert "ApplicationSet" in reply["message"]


def test_a_measurement(metrics):
    fields = {
        "resource": {"kind": "AnalysisRun", "json": '{"metadata":{"name":"r1"}}'},
        "plugin_name": "argo/metric",
        "metric_json": {"name": "errors"},
    }
    started = metrics.measure({}, **fields)
    assert 0 < started.pop("resume_after_ms") <= 1000
    assert started == {
        "phase": "RUNNING",
        "metadata": {"run": "r1"},
        "result_metadata": {"metric": "errors"},
    }

    fields |= {"metadata": started["metadata"], "measurement_json": {"phase": "Running"}}
    resumed = metrics.measure({"phase": "Inconclusive"}, "Resume", **fields)
    assert resumed == {"phase": "INCONCLUSIVE", "text": "[0.5]", "metadata": {"run": "r1"}}
    assert metrics.measure({}, "Resume", **fields)["phase"] == "ERROR"
    assert metrics.measure({}, "Terminate", **fields)["message"] == "terminated"
    assert metrics.measure({}, "GarbageCollect", keep=1) == {}
    with pytest.raises(grpc.RpcError, match="must keep some"):
        metrics.measure({}, "GarbageCollect")


def test_a_hung_call_blocks_no_other_and_the_bridge_ends_with_the_plugin(argo_plugin):
    with bridged(argo_plugin, "step") as bridge:
        hung = bridge.start_call("StepPlugin/Run", resource=RESOURCE, config_json={"hang": True})
        wait_for(lambda: "running cart" in bridge.output())
        assert bridge.step({}, "Abort", resource=RESOURCE)["message"] == "undone"
        bridge.argo.kill()
        assert bridge.process.wait(60) == 1
        assert hung.exception()
        assert "lost the Argo plugin" in bridge.output()


def test_misuse():
    done = subprocess.run([go_plugin("argo-bridge")], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "--connect NETWORK ADDRESS" in done.stderr


def test_argo_plugins_gate_a_rollout(argo_plugin, kube, controller):
    def entry(name, kind):
        return [{"name": name, "location": f"file://{argo_plugin}", "args": [kind]}]

    lists = {
        "stepPlugins": entry("argo/step", "step"),
        "metricProviderPlugins": entry("argo/metric", "metricprovider"),
    }
    controller.configure(lists, "argo-rollouts-config")
    controller.start("--controllers", "rollout,analysis", "--config-map", "argo-rollouts-config")
    kube.apply("""
        apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {name: probe}
        spec:
          args: [{name: phase}]
          metrics: [{name: m, provider: {plugin: {argo/metric: {phase: "{{args.phase}}"}}}}]
    """)

    def release(image, verdict):
        analysis = {
            "templates": [{"templateName": "probe"}],
            "args": [{"name": "phase", "value": verdict}],
        }
        step = {"name": "argo/step", "config": {"phase": "Successful"}}
        steps = [{"setWeight": 50}, {"plugin": step}, {"analysis": analysis}]
        kube.apply(rollout(image=image, steps=steps))

    def messages(obj):
        return [each["message"] for each in obj["status"]["canary"]["stepPluginStatuses"]]

    release("web:1", "Successful")
    kube.wait_for("Rollout", "web", phase="Healthy")
    release("web:2", "Successful")
    assert messages(kube.wait_for("Rollout", "web", phase="Healthy")) == ["argo/step saw web:2"]
    release("web:3", "Failed")
    kube.wait_for("Rollout", "web", lambda obj: "undone" in messages(obj), phase="Degraded")
    runs = kube.list("AnalysisRun")
    assert sorted(run["status"]["phase"] for run in runs) == ["Failed", "Successful"]
    assert runs[0]["status"]["metricResults"][0]["measurements"][0]["value"] == "[0.5]"
