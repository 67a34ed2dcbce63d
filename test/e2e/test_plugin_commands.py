"""`sluice plugin check` and `sluice plugin run`, which need no cluster."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import CHECKOUT, SLUICE, Reply, examples, require, wait_for
from support.plugin_commands import assert_conforms, failures, plugin
from support.prying import PRYING
from support.unruly import UNRULY, Unruly, is_running, write_program


@pytest.fixture
def unruly(tmp_path):
    return Unruly(tmp_path)


@pytest.fixture
def background():
    started = []

    def start(*argv):
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_plugin_that_refuses_an_empty_config_conforms():
    done = plugin("check", "prometheus")
    assert_conforms(done)
    assert re.search(r"^ok    metric: run +FATAL: config: ", done.stdout, re.M)


def test_a_step_that_runs_on_is_followed(http_server):
    url = http_server.route(
        "/hook", lambda got: Reply(202 if got.json()["event"] == "run" else 200)
    )
    config = json.dumps({"url": url})
    done = plugin("check", "webhook", "--config", config)
    assert_conforms(done)
    assert re.search(r"^ok    step: next run +RUNNING", done.stdout, re.M)


def test_a_node_plugin_with_no_sdk_conforms(tmp_path):
    node = require("node")
    caches = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    modules = Path(os.environ.get("SLUICE_CACHE", caches / "sluice"), "node/node_modules")
    if not (modules / "@grpc/grpc-js").exists():
        pytest.skip("grpc-js is not installed: scripts/setup needs npm for that")
    command = [node, CHECKOUT / "test/e2e/programs/node/plugin.js", "-e", f"NODE_PATH={modules}"]

    done = plugin("check", *command)
    assert_conforms(done)
    assert "node 1 serves steps and metrics" in done.stdout

    done = plugin("run", *command, "--config", "{calls: 3}")
    assert done.returncode == 0
    assert re.findall(r'message: "(.*)"', done.stdout) == [f"call {n} of 3" for n in (1, 2, 3)]

    (example,) = examples("plugin-protocol.md", "js", "hello.js")
    (tmp_path / "hello.js").write_text(example)
    shutil.copy(CHECKOUT / "proto/sluice/plugin/v1/plugin.proto", tmp_path)
    command[1] = tmp_path / "hello.js"
    done = plugin("check", "--strict", *command, "-c", "{greeting: hi}")
    assert_conforms(done)
    assert re.search(r"^ok    step: unknown key", done.stdout, re.M)
    assert 'outputs: {"greeting": "hello"}' in plugin("run", *command).stdout


@pytest.mark.parametrize("fault", ["banner", "tcp"])
def test_unusual_handshakes_conform(fault):
    assert_conforms(plugin("check", UNRULY, "--", "--fault", fault))


def test_a_long_tmpdir_does_not_break_sockets(tmp_path):
    folder = tmp_path / ("d" * 100)
    folder.mkdir()
    assert_conforms(plugin("check", "webhook", env={"TMPDIR": str(folder)}))


def test_a_sidecar_can_be_checked(unruly, background, tmp_path_factory):
    socket = tmp_path_factory.mktemp("s") / "a?b.sock"
    background(*unruly.argv("--socket", str(socket).replace("?", "%3F")))
    wait_for(lambda: unruly.events("listening"))
    assert_conforms(plugin("check", f"unix://{socket}"))


@pytest.mark.parametrize(
    ("args", "check", "explanation"),
    [
        ("--fault exits", "handshake", "exited with status 2: cannot read /etc/unruly.conf"),
        ("--fault wrong-socket", "init", "cannot connect to unix:"),
        ("--fault init-fails", "init", "FAILED_PRECONDITION: no licence"),
        ("--fault serves-nothing", "init", "neither serves_steps nor serves_metrics"),
        ("--fault no-run", "step: run", "does not implement StepPlugin/Run"),
        ("--do crash", "step: run", "exited with status 3: out of cheese"),
        ("--do throw", "step: run", "'ticket'; answer PHASE_ERROR"),
        ("--do unavailable", "step: run", "UNAVAILABLE: the ticket system is down"),
        ("--do no_phase", "step: run", "it has no phase"),
        ("--do bad_json", "step: run", "status_json: not valid JSON"),
        ("--do oversized", "step: run", "larger than 4 MiB"),
        ("--do flip", "step: repeated run", "answered SUCCESSFUL and then FAILED"),
        ("--fault abort-needs-run", "step: abort without a run", "KeyError: 'ticket'"),
        ("--fault serial --do slow", "step: concurrency", "served one at a time"),
        ("--fault ignores-sigterm", "shutdown", "still running 5s after SIGTERM"),
    ],
)
def test_a_broken_plugin_fails_with_the_reason(args, check, explanation):
    found = failures(plugin("check", UNRULY, "--", *args.split()))
    assert list(found) == [check]
    assert explanation in found[check]


def test_a_call_that_never_returns_fails():
    found = failures(plugin("check", UNRULY, "--timeout", "8s", "--config", "{do: hang}"))
    assert "no reply within its deadline of 8s; answer PHASE_RUNNING" in found["step: run"]


@pytest.mark.parametrize(
    ("content", "explanation"),
    [
        (b"\x7fELF" + bytes(60), "built for another CPU"),
        (b"#!/bin/sh\r\n", "save it with LF line endings"),
        (b"#!/bin/sh\necho 'Caused by: x\n\t... 15 more' >&2; exit 1", "status 1: Caused by: x"),
        (b"#!/no/such/python\n", "its interpreter or dynamic loader is not installed"),
        (b"#!/bin/sh\necho '1|2|unix|/s|grpc'; sleep 600", "announces version 1|2"),
        (b"#!/bin/sh\necho 'panic: no map\n\nmain.go:1' >&2; exit 2", "status 2: panic: no map"),
        (b"#!/bin/sh\necho 'TypeError: x\n  at f\nNode.js' >&2; exit 1", "status 1: TypeError: x"),
    ],
)
def test_a_program_that_is_no_plugin_fails(tmp_path, content, explanation):
    found = failures(plugin("check", write_program(tmp_path / "p", content)))
    assert explanation in found["handshake"]


def test_a_silent_program_is_told_about_the_handshake():
    found = failures(plugin("check", "--timeout", "200ms", "sleep", "600"))
    assert 'must print "1|1|unix|SOCKET|grpc"' in found["handshake"]


def test_an_argo_plugin_without_the_bridge_is_explained(tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(SLUICE, tmp_path / "bin")
    argo = write_program(tmp_path / "argo", b"#!/bin/sh\necho '1|1|unix|/s|netrpc|'; sleep 600")
    found = failures(plugin("check", argo, program=alone))
    assert "argo-bridge, which is not installed" in found["handshake"]


def test_run_prints_the_exchange_and_aborts_on_request(http_server, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_bytes(f"\ufeff# a hook\r\nurl: {http_server.reply('/hook')}\r\n".encode())
    done = plugin("run", "webhook", "--config", f"@{config}", "--abort")
    assert done.returncode == 0, done.stderr
    calls = re.findall(r"^> (.*)", done.stdout, re.M)
    assert calls == [
        "Plugin/InitPlugin",
        "StepPlugin/Validate",
        "StepPlugin/Run",
        "StepPlugin/Abort",
    ]
    assert done.stdout.count("phase: PHASE_SUCCESSFUL") == len(http_server.requests) == 2


def test_run_takes_a_measurement(http_server):
    url = http_server.reply("/stats", body={"errors": 0.25})
    done = plugin("run", "web", "-c", json.dumps({"url": url, "jsonPath": "{$.errors}"}))
    assert done.returncode == 0, done.stderr
    assert ": 0.25\n" in done.stdout


@pytest.mark.parametrize(
    ("phase", "words", "events"),
    [
        ("FAILED", "the step ended as FAILED: v1", ["Run"]),
        ("RUNNING", "the step was still RUNNING: v1", ["Run", "Run", "Terminate"]),
    ],
)
def test_run_fails_unless_the_step_passes(unruly, tmp_path, phase, words, events):
    manifest = tmp_path / "rollout.yaml"
    manifest.write_text("kind: Rollout\nmetadata: {name: cart}\n")
    config = f"{{do: answer, with: {{phase: PHASE_{phase}, requeue_after_ms: 1}}}}"
    done = plugin(
        "run", "-c", config, "--max-calls=2", "--resource", manifest, "--", *unruly.argv()
    )
    assert (done.returncode, done.stderr) == (1, f"sluice: {words}\n")
    calls = unruly.events("Run", "Terminate")
    assert [(call["event"], call["name"]) for call in calls] == [(e, "cart") for e in events]


def test_an_interrupt_cancels_the_call_and_terminates_the_step(unruly, background):
    process = background(SLUICE, "plugin", "run", "-c", "{do: hang}", "--", *unruly.argv())
    wait_for(lambda: unruly.events("Run"))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 1
    assert unruly.events("Terminate")
    assert not is_running(*unruly.pids())


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--config", "{a: ["], "--config: line "),
        (["--config", "hook.yaml"], "must be a mapping, such as '{url: ...}', or else @FILE"),
        (["--config", "@/no/such.yaml"], "/no/such.yaml: No such file"),
        (["--kind", "traffic"], "--kind must be step or metric"),
        (["--timeout", "soon"], "--timeout: "),
        (["--env", "A"], "--env takes NAME=VALUE"),
        (["--max-calls", "0"], "--max-calls must be 1 or more"),
    ],
)
def test_misuse(args, words):
    done = plugin("run", "webhook", *args)
    assert done.returncode == 2
    assert words in done.stderr


def test_the_manuals_transcripts(http_server):
    http_server.reply("/release")
    http_server.reply("/stats", body={"errors": 0.25})
    manual = (CHECKOUT / "docs/trying-plugins.md").read_text()
    manual = manual.replace("http://localhost:8080", http_server.url)
    transcripts = re.findall(
        r"```console\n\$ sluice plugin ((?:check|run) .*?)\n(.*?)```", manual, re.S
    )
    assert len(transcripts) == 2
    for command, shown in transcripts:
        done = plugin(*shlex.split(command))
        assert done.returncode == 0, done.stderr
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, done.stdout, re.S), done.stdout


def test_a_plugin_that_refuses_the_cookie_is_tried_as_each_kind(sluice, tmp_path):
    script = tmp_path / "refuses"
    script.write_text(
        "#!/bin/sh\n"
        'echo "$ARGO_ROLLOUTS_RPC_PLUGIN" >> "$0.cookies"\n'
        "echo load any plugins automatically >&2\n"
        "exit 1\n"
    )
    script.chmod(0o700)
    done = sluice("plugin", "run", str(script), check=False)
    assert done.returncode == 1
    assert "(--kind metric)" in done.stderr
    cookies = script.with_suffix(".cookies").read_text().split()
    assert cookies == ["step", "metricprovider", "trafficrouter"]


def test_check_skips_the_calls_that_a_plugin_does_not_serve():
    done = plugin("check", PRYING, "--strict", "--config={key: value}")
    assert_conforms(done)
    skipped = re.findall(r"^skip  step: (.+?)  +it has no (\w+)", done.stdout, re.M)
    assert dict(skipped) == {
        **dict.fromkeys(["validate", "pending values", "unknown key"], "Validate"),
        "terminate": "Terminate",
        **dict.fromkeys(["abort", "abort without a run"], "Abort"),
    }


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["webhook", "--memory=lots"], "--memory must be a size"),
        (["unix:///absent.sock", "--isolate"], "cannot apply to a sidecar"),
        (["unix:///absent.sock", "--memory=1Gi"], "cannot apply to a sidecar"),
        (["http://127.0.0.1:1/plugin"], "download the program"),
        (["oci://127.0.0.1:1/plugin:1"], "download the program"),
    ],
)
def test_what_cannot_be_tried_is_refused(args, words):
    done = plugin("run", *args)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
