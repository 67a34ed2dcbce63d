"""release-window and approval: the samples that wait for an hour or a person."""

import codecs
import runpy
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from sluice_plugin import Phase
from support.plugin_process import PLUGINS, ROLLOUT, PluginProcess, go_plugin
from support.releases import CANARIES, release, wait_for_message, wait_until_released

OFFICE = {"days": ["Mon-Thu"], "hours": "09:00-17:00", "timeZone": "Europe/Paris"}
NIGHTS = {"days": "friday, Sat", "hours": "22:10-02:00"}


@pytest.fixture(scope="module")
def decide():
    return runpy.run_path(str(PLUGINS / "release-window"))["decide"]


@pytest.mark.parametrize(
    ("config", "utc", "opens"),
    [
        (OFFICE, "2026-03-02 08:00", None),
        (OFFICE, "2026-03-02 07:59", "Mon 2026-03-02 at 09:00 Europe/Paris"),
        (OFFICE, "2026-03-02 16:00", "Tue 2026-03-03 at 09:00 Europe/Paris"),
        (OFFICE, "2026-03-06 10:00", "Mon 2026-03-09 at 09:00 Europe/Paris"),
        (OFFICE, "2026-07-06 07:00", None),
        ({**OFFICE, "except": ["2026-03-02"]}, "2026-03-02 10:00", "Tue 2026-03-03 at 09:00"),
        (NIGHTS, "2026-03-08 01:59", None),
        (NIGHTS, "2026-03-06 01:00", "Fri 2026-03-06 at 22:10 UTC"),
        ({"days": ["Sat-Mon"]}, "2026-03-02 23:59", None),
        ({"days": ["Sun"], "timeZone": "Asia/Kathmandu"}, "2026-03-02 00:07", "03-08 at 00:00"),
        # Clocks in Paris jump from 02:00 to 03:00 that night.
        ({**OFFICE, "days": "Sun", "hours": "02:30-04:00"}, "2026-03-29 00:00", "03-29 at 03:00"),
    ],
)
def test_release_window(decide, config, utc, opens):
    reply = decide(config, datetime.fromisoformat(utc).replace(tzinfo=timezone.utc))
    if opens is None:
        assert reply.phase == Phase.SUCCESSFUL
    else:
        assert reply.is_waiting
        assert opens in reply.message
        assert 0 < reply.again <= 300


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "needs days, hours or except"),
        ({"day": ["Mon"]}, "day: no such option"),
        ({"days": []}, "days: names no day"),
        ({"days": ["Mon-"]}, "days: '' is not a day"),
        ({"days": 1}, "days: must be a list"),
        ({"hours": 540}, "hours: 540 is not a span"),
        ({"hours": "09:00-25:00"}, "hours: '09:00-25:00' is not a span"),
        ({"hours": "09:00-09:00"}, "hours: '09:00-09:00' is not a span"),
        ({**OFFICE, "timeZone": "../Paris"}, "timeZone: '../Paris' is not a zone"),
        ({"except": ["soon"]}, "except: 'soon' is not a date"),
    ],
)
def test_release_window_refuses_a_bad_config(decide, config, message):
    reply = decide(config, datetime.now(timezone.utc))
    assert reply.phase == Phase.FATAL
    assert reply.message.startswith(f"config: {message}")


def test_release_window_as_a_plugin():
    today = datetime.now(timezone.utc).date()
    with PluginProcess(PLUGINS / "release-window") as plugin:
        assert plugin.step({"days": ["Mon-Sun"]})["phase"] == "SUCCESSFUL"
        assert plugin.step({"except": [str(today), str(today + timedelta(days=1))]})["waiting"]

        config = {"days": ["Mon", "{{outputs.day}}"], "hours": "9-5", "timezone": "UTC"}
        reply = plugin.call("StepPlugin/Validate", config_json=config, pending=["days[1]"])
        assert [problem["field"] for problem in reply["problems"]] == ["timezone", "hours"]
        assert plugin.call("StepPlugin/Validate", config_json=OFFICE) == {}


@pytest.fixture(scope="module")
def approval(sandbox):
    env = {"KUBECONFIG": str(sandbox.cluster.kubeconfig)}
    with PluginProcess(go_plugin("approval"), env=env) as plugin:
        yield plugin


def ask(plugin, namespace, config=None, kind="Rollout", **fields):
    resource = {**ROLLOUT, "kind": kind, "namespace": namespace}
    return plugin.step(config or {}, resource=resource, new_revision="r2", step_index=1, **fields)


def write(kube, data, name="approvals"):
    kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})


@pytest.mark.parametrize(
    ("data", "phase", "message"),
    [
        (None, "RUNNING", "set cart.r2.1 to approved or rejected in ConfigMap"),
        ({"cart.r1.1": "approved", "cart.r2.0": "approved"}, "RUNNING", "set cart.r2.1"),
        ({"cart.r2.1": "approved?"}, "RUNNING", '"approved?" is neither'),
        ({"cart.r2.1": "Approved: OPS-4\n"}, "SUCCESSFUL", "Approved: OPS-4"),
        ({"cart.r2.1": "rejected"}, "FAILED", "rejected"),
    ],
)
def test_approval(approval, kube, namespace, data, phase, message):
    if data:
        write(kube, data)
    reply = ask(approval, namespace)
    assert (reply["phase"], "waiting" in reply) == (phase, phase == "RUNNING")
    assert message in reply["message"]


def test_approval_of_a_wave_or_by_a_named_key(approval, kube, namespace):
    assert (
        "set cart.r2.3.1 "
        in ask(approval, namespace, {}, "ApplicationSet", wave_index=3)["message"]
    )
    write(kube, {"go": "approved"}, "switch")
    assert ask(approval, namespace, {"configMap": "switch", "key": "go"})["phase"] == "SUCCESSFUL"


def test_approval_times_out_from_its_first_call(approval, namespace):
    config = {"timeout": "1h"}
    first = ask(approval, namespace, config)
    assert ask(approval, namespace, config, status_json=first["status_json"]) == first
    late = ask(approval, namespace, config, status_json={"since": "2020-01-01T00:00:00Z"})
    assert (late["phase"], late["message"]) == ("FAILED", "nobody approved within 1h")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"configMap": "../x"}, "configMap: "),
        ({"key": "a b"}, "key: "),
        ({"timeout": "soon"}, "timeout: "),
        ({"namespace": "other"}, "namespace: no such option"),
    ],
)
def test_approval_refuses_a_bad_config(approval, config, message):
    reply = ask(approval, "default", config)
    assert reply["phase"] == "FATAL"
    assert message in reply["message"]
    (problem,) = approval.call("StepPlugin/Validate", config_json=config)["problems"]
    assert reply["message"] == f"config: {problem['field']}: {problem['message']}"


def test_approval_reads_its_kubeconfig_at_each_call(sandbox, tmp_path):
    path = tmp_path / "kubeconfig"
    config = yaml.safe_load(sandbox.cluster.kubeconfig.read_text())

    def answer_as(user):
        config["users"][0]["user"] = user
        text = "# saved on Windows\n" + yaml.safe_dump(config)
        path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
        return ask(plugin, "default")["message"]

    (tmp_path / "token").write_text(sandbox.cluster.token + "\n")
    with PluginProcess(go_plugin("approval"), env={"KUBECONFIG": str(path)}) as plugin:
        assert "401 Unauthorized" in answer_as({"token": "expired"})
        assert "exec credentials are not supported" in answer_as({"exec": {"command": "login"}})
        assert "set cart.r2.1" in answer_as({"tokenFile": "token"})


def test_approval_asks_the_cluster_of_the_controllers_context(controller, kube, tmp_path):
    config = yaml.safe_load(controller.kubeconfig.read_text())
    context = config["current-context"]
    config["contexts"].append({"name": "elsewhere", "context": {"cluster": "unknown"}})
    controller.kubeconfig.write_text(yaml.safe_dump({**config, "current-context": "elsewhere"}))
    controller.allow("", "configmaps", "get")
    entry = {"name": "approval", "location": f"file://{go_plugin('approval')}"}
    controller.start(
        *CANARIES, "--context", context, "--cache-dir", tmp_path, config={"stepPlugins": [entry]}
    )

    release(kube, {"plugin": {"name": "approval", "config": {"key": "go", "interval": "1s"}}})
    wait_for_message(kube, "set go to approved")
    write(kube, {"go": "approved"})
    wait_until_released(kube)
