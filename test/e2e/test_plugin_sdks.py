"""The three SDKs behave alike on the wire. Each is asked through a probe written with it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from sluice_plugin._v1 import plugin_pb2 as pb
from support import BUILD, CHECKOUT, require, wait_for
from support.plugin_process import ROLLOUT, PluginProcess, go_build


@pytest.fixture(scope="module")
def go_probe(tmp_path_factory):
    return go_build(CHECKOUT / "plugin-sdk/go/internal/probe", tmp_path_factory.mktemp("go") / "p")


@pytest.fixture(scope="module", params=["c", "python", "go"])
def program(request):
    if request.param == "c":
        return [BUILD / "plugin-sdk/c/sdk-probe"]
    if request.param == "python":
        return [sys.executable, CHECKOUT / "test/e2e/probes/probe.py"]
    return [request.getfixturevalue("go_probe")]


@pytest.fixture(scope="module")
def probe(program):
    with PluginProcess(*program) as plugin:
        yield plugin


def refusal(call, *args, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **fields)
    return caught.value


def start_blocked(plugin, name, action="block", **options):
    config = {"do": action}
    return plugin.start_call("StepPlugin/Run", config_json=config, execution_id=name, **options)


def test_init_describes_the_plugin(probe):
    assert probe.call("Plugin/InitPlugin", name="acme/probe") == {
        "type": "probe",
        "version": "7",
        "serves_steps": True,
        "serves_metrics": True,
    }


def test_init_can_fail_with_a_reason(probe):
    error = refusal(probe.call, "Plugin/InitPlugin", name="unwelcome", controller_version="2")
    assert "no licence for 2" in error.details()


def test_health_is_served(probe):
    check = probe.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"", timeout=60) == b"\x08\x01"


def test_every_field_reaches_a_step(probe):
    target = {"application": "a", "cluster": "c", "namespace": "n"}
    reply = probe.step(
        {"do": "echo"},
        "Abort",
        resource={"kind": "K", "namespace": "ns", "name": "é", "uid": "u", "json": '{"a":[1]}'},
        plugin_name="acme/probe",
        execution_id="e1",
        step_index=3,
        status_json={"kept": "\0"},
        stable_revision="old",
        new_revision="new",
        wave_index=2,
        targets=[{}, {**target, "stable_versions": ["1"], "new_versions": ["2", "3"]}],
        reason="why",
    )
    saw = [
        *("K", "ns", "é", "u", {"a": [1]}),
        *("acme/probe", "e1", 3, {"do": "echo"}),
        *("old", "new", 2),
        *("a", "c", "n", ["1"], ["2", "3"]),
        "why",
    ]
    assert reply == {
        "phase": "SUCCESSFUL",
        "message": "echoed",
        "status_json": {"kept": "\0", "saw": saw},
    }


@pytest.mark.parametrize(
    ("config", "reply"),
    [
        ("", {"phase": "SUCCESSFUL", "message": "done"}),
        ({"do": "fail"}, {"phase": "FAILED", "message": "café ?"}),
        ({"do": "err"}, {"phase": "ERROR", "message": "cannot tell"}),
        ({"do": "quit"}, {"phase": "FATAL", "message": "no use"}),
        (
            {"do": "give"},
            {
                "phase": "SUCCESSFUL",
                "message": "done",
                "outputs": {"ticket": "CHG-7", "odd": "café ?"},
            },
        ),
        (
            {"do": "wait"},
            {"phase": "RUNNING", "message": "later", "requeue_after_ms": 1500, "waiting": True},
        ),
    ],
)
def test_step_replies(probe, config, reply):
    assert probe.step(config) == reply


def unknown(field, meant=None):
    hint = f" (did you mean {meant}?)" if meant else ""
    return {"field": field, "message": f"no such option{hint}", "unknown_key": True}


@pytest.mark.parametrize("service", ["StepPlugin", "MetricPlugin"])
@pytest.mark.parametrize(
    ("config", "pending", "problems"),
    [
        ({"do": "x", "limits": None}, ["limit", "limits.u"], []),
        ("", [], [{"field": "do", "message": "is required"}]),
        ({"do": "x", "limts": 1, "zebra": 1}, [], [unknown("limts", "limits"), unknown("zebra")]),
        (
            {"do": "x", "limits": {"timeout": 1, "ulr": 1, "x" * 99: 1}},
            [],
            [
                unknown("limits.timeout", "timeoutSeconds"),
                unknown("limits.ulr", "url"),
                unknown("limits." + "x" * 99),
            ],
        ),
        (
            {"do": "x", "limits": "{{args.limits}}"},
            ["limits"],
            [{"field": "limits", "message": "must be an object"}, {"message": "waits for a URL"}],
        ),
    ],
)
def test_validate_names_the_fields(probe, service, config, pending, problems):
    reply = probe.call(f"{service}/Validate", config_json=config, pending=pending)
    assert reply.get("problems", []) == problems


def test_a_validate_that_cannot_tell_is_no_refusal(probe):
    request = {"config_json": {"do": "err"}, "resource": ROLLOUT, "plugin_name": "acme/probe"}
    assert "cannot tell" in refusal(probe.call, "StepPlugin/Validate", **request).details()
    assert "\nRollout shop/cart: checking for acme/probe\n" in probe.output()


@pytest.mark.parametrize("action", ["", "err", "crash"])
def test_a_steps_log_is_in_its_reply_however_it_ends(probe, action):
    assert probe.step({"do": action, "say": ["a\r\nb\n", "é"]})["log"] == ["a", "b", "é"]


def test_a_reply_has_only_the_last_lines_and_no_half_words(probe):
    lines = [f"line {n}" for n in range(200)]
    reply = probe.step({"say": [*lines, "long " + "x" * 5000]})
    assert reply["log"] == [*lines[-49:], "long ..."]
    assert "step 1: line 0\n" in probe.output()


def test_a_line_is_printed_at_once_with_its_subject(probe):
    config = {"do": "block", "say": ["one\ntwo"]}
    call = probe.start_call("StepPlugin/Run", config_json=config, resource=ROLLOUT, step_index=1)
    wait_for(lambda: "Rollout shop/cart step 2: two\n" in probe.output())
    call.cancel()

    gate = {**ROLLOUT, "kind": "ApplicationSet"}
    probe.step({"say": ["hello"]}, resource=gate, wave_index=2)
    assert "ApplicationSet shop/cart wave 3 gate 1: hello\n" in probe.output()

    run = {**ROLLOUT, "kind": "AnalysisRun"}
    reply = probe.measure({"do": "quit"}, resource=run, metric_name="errors")
    assert reply == {"phase": "FATAL", "message": "no use"}
    assert "AnalysisRun shop/cart metric errors: giving up\n" in probe.output()


@pytest.mark.parametrize("program", ["python", "go"], indirect=True)
def test_the_languages_own_logging_can_feed_the_log(probe):
    assert probe.step({"do": "library"})["log"] == ['WARN slow n=1 host="a b"']
    assert 'Rollout shop/cart step 1: WARN slow n=1 host="a b"\n' in probe.output()


def test_the_go_sdks_unit_tests_pass():
    command = [require("go"), "test", "-trimpath", "-vet=off", "."]
    env = {**os.environ, "CGO_ENABLED": "0"}
    subprocess.run(command, cwd=CHECKOUT / "plugin-sdk/go", env=env, check=True)


def test_an_emptied_status_is_sent(probe):
    assert probe.step({"do": "forget"}, status_json={"a": 1})["status_json"] == {}


def test_the_deadline_is_visible(probe):
    assert 300_000 < probe.step({"do": "clock"}, timeout=600)["requeue_after_ms"] < 660_000


@pytest.mark.parametrize(
    ("action", "reply"),
    [
        ("number", {"number": "Infinity"}),
        ("numbers", {"numbers": {"values": [0.5, "-Infinity"]}}),
        ("empty", {"numbers": {}}),
        ("json", {"json": {"count": 2}}),
        ("unsure", {"phase": "INCONCLUSIVE", "message": "unsure", "text": "errors"}),
    ],
)
def test_metric_replies(probe, action, reply):
    assert probe.measure({"do": action}, metric_name="errors", metric_json={"count": 2}) == reply


def test_a_measurement_can_run_on(probe):
    assert probe.measure({}, measurement_id="m1", plugin_name="p") == {
        "phase": "RUNNING",
        "message": "started",
        "resume_after_ms": 2000,
        "metadata": {"job": "m1"},
        "result_metadata": {"by": "p"},
    }
    resumed = probe.measure({}, "Resume", metadata={"job": "m1"}, measurement_json={"value": "1"})
    assert resumed == {"json": {"value": "1"}, "metadata": {"job": "m1"}}


def test_garbage_collect(probe):
    assert probe.measure({}, "GarbageCollect", keep=10) == {}
    assert "cannot keep 3" in refusal(probe.measure, {}, "GarbageCollect", keep=3).details()


@pytest.mark.parametrize("method", ["StepPlugin/Terminate", "MetricPlugin/Terminate"])
def test_a_missing_handler_is_unimplemented(probe, method):
    assert refusal(probe.call, method).code() == grpc.StatusCode.UNIMPLEMENTED


def test_bad_requests_never_pass(probe):
    refusal(probe.channel.unary_unary("/sluice.plugin.v1.StepPlugin/Run"), b"\xff\xff", timeout=60)
    try:
        assert probe.step('{"do": ')["phase"] == "ERROR"
    except grpc.RpcError as error:
        assert error.code() != grpc.StatusCode.UNIMPLEMENTED
    assert probe.step({})["phase"] == "SUCCESSFUL"


def test_a_large_resource_is_accepted(probe):
    resource = {"json": '{"a":"%s"}' % ("x" * (5 << 20))}
    assert probe.step({}, resource=resource)["phase"] == "SUCCESSFUL"


@pytest.mark.parametrize("program", ["python", "go"], indirect=True)
def test_an_exception_is_an_error(probe):
    reply = probe.step({"do": "crash"})
    assert reply["phase"] == "ERROR"
    assert "out of cheese" in reply["message"]


def test_blocked_calls_starve_nobody_and_see_cancellation(probe):
    calls = [start_blocked(probe, f"many-{n}", timeout=600) for n in range(200)]
    wait_for(lambda: probe.output().count("blocked many-") == len(calls))
    assert probe.step({})["phase"] == "SUCCESSFUL"
    assert "cancelled many-" not in probe.output()
    for call in calls:
        call.cancel()
    wait_for(lambda: probe.output().count("cancelled many-") == len(calls))


def test_sigterm_cancels_calls(program):
    with PluginProcess(*program) as plugin:
        call = start_blocked(plugin, "last")
        wait_for(lambda: "blocked last" in plugin.output())
        plugin.stop()
        assert call.exception()
        assert "cancelled last" in plugin.output()
        assert not os.path.exists(plugin.socket)


def test_sigterm_ends_a_plugin_whose_handler_hangs(program):
    with PluginProcess(*program) as plugin:
        call = start_blocked(plugin, "stuck", "hang")
        wait_for(lambda: "blocked stuck" in plugin.output())
        plugin.stop()
        assert call.exception()
        assert "stopping with calls unfinished" in plugin.output()


def test_a_sidecar_takes_over_the_socket_of_a_killed_one(program):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        for _ in range(2):
            with PluginProcess(*program, sidecar=Path(directory, "s")) as plugin:
                assert plugin.step({})["phase"] == "SUCCESSFUL"
                assert "1|1|" not in plugin.output()
                plugin.process.kill()
                plugin.process.wait()


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        ({}, 2, "sluice plugin check"),
        ({"SLUICE_PLUGIN_SOCKET": "/dev/null/s"}, 1, "cannot listen on /dev/null/s"),
    ],
)
def test_a_wrong_start_is_explained(program, env, status, words):
    env = {**os.environ, "PYTHONPATH": str(CHECKOUT / "plugin-sdk/python/src"), **env}
    done = subprocess.run(program, env=env, capture_output=True, text=True, check=False, timeout=60)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


def meaning(descriptor):
    """Generators differ only in whether they spell out the default JSON names."""
    for message in descriptor.message_type:
        for each in (message, *message.nested_type):
            for field in each.field:
                field.ClearField("json_name")
    return descriptor


@pytest.fixture(scope="module")
def protocol(tmp_path_factory):
    out = tmp_path_factory.mktemp("proto") / "set"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-o{out}"]
    subprocess.run([*protoc, "sluice/plugin/v1/plugin.proto"], cwd=CHECKOUT / "proto", check=True)
    return meaning(FileDescriptorSet.FromString(out.read_bytes()).file[0])


def test_generated_python_is_current(protocol):
    generated = FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)
    assert meaning(generated) == protocol, "run proto/generate"


def test_generated_go_is_current(protocol, go_probe):
    generated = FileDescriptorProto.FromString(subprocess.check_output([go_probe, "--protocol"]))
    assert meaning(generated) == protocol, "run proto/generate"
