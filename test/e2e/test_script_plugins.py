"""script:// plugins, under the controller and from the command line."""

import hashlib
import json
import re
import shlex
import subprocess
import sys

import pytest

from support import SLUICE, examples, secret, wait_for
from support.prying import needs_landlock
from support.releases import CANARIES, command, release, wait_for_message, wait_until_released
from support.unruly import is_running, write_program

QUICK = {"errorBackoff": "300ms", "minRequeue": "50ms", "defaultRequeue": "100ms"}


@pytest.fixture
def script(tmp_path):
    """script(body) writes a script that runs in tmp_path, and returns its entry."""

    def write(body, **keys):
        text = f"#!/bin/sh\ncd {shlex.quote(str(tmp_path))}\n{body}\n"
        write_program(tmp_path / "new", text.encode()).rename(tmp_path / "script")
        return {"name": "acme/script", "location": f"script://{tmp_path}/script", **keys}

    return write


@pytest.fixture
def start(controller):
    def start(entry, key="stepPlugins"):
        controller.start(*CANARIES, config={key: [entry], "pluginDefaults": QUICK})

    return start


def step(**config):
    return {"plugin": {"name": "acme/script", "config": config}}


def try_out(verb, path, *flags):
    argv = [SLUICE, "plugin", verb, f"script://{path}", *flags]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120, check=False)
    assert "Sanitizer" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def test_a_step_from_start_to_abort(start, script, controller, kube, tmp_path):
    body = """
        cat >"$1.json"
        [ "$1" = run ] || exit 0
        if ! grep -q '"status":{"job"' run.json; then
            echo '{"job": 7}' >"$SLUICE_STATUS"; echo 60ms >"$SLUICE_REQUEUE"; exit 11
        fi
        echo "sending $(grep -o 'correct-[a-z]*' run.json)" >&2
        printf '%s' "$2 in $REGION with $(grep -o 'correct-[a-z]*' run.json)"
    """
    start(script(body, args=["--fast"], env={"REGION": "eu"}))
    kube.apply(secret("api", token="correct-horse"))
    release(kube, step(token={"secretKeyRef": {"name": "api", "key": "token"}}), {"pause": {}})
    status = kube.wait_for("Rollout", "web", phase="Paused")["status"]
    (done,) = status["canary"]["stepPluginStatuses"]
    assert (done["phase"], done["message"]) == ("Successful", "--fast in eu with *****")
    assert (done["status"]["job"], done["executions"]) == (7, 2)
    assert f"acme/script: rollout {kube.namespace}/web, step 1: sending *****" in controller.log()
    assert "correct-horse" not in f"{status} {controller.log()}"

    command(kube, abort=True)
    wait_for(lambda: (tmp_path / "abort.json").exists() and (tmp_path / "abort.json").read_text())
    request = json.loads((tmp_path / "abort.json").read_text())
    assert (request["config"], request["status"]) == ({"token": "correct-horse"}, {"job": 7})
    assert (request["resource"]["name"], request["resource"]["spec"]["replicas"]) == ("web", 1)


def test_errors_hold_a_release_and_a_failure_aborts_it(start, script, kube):
    start(script('[ "$1" = run ] || exit 0; echo "no route" >&2; exit 3'))
    release(kube, step(padding="x" * 100_000))
    wait_for_message(kube, "the script exited with status 3: no route")
    script('[ "$1" = run ] || exit 0; echo "the canary is slow"; exit 10')
    assert wait_for_message(kube, "the canary is slow")["abort"]


def test_a_changed_script_must_match_its_checksum(start, script, kube, tmp_path):
    script("touch tampered")
    (tmp_path / "script").rename(tmp_path / "other")
    entry = script('[ "$1" = run ] && mv other script; exit 0')
    start({**entry, "sha256": hashlib.sha256((tmp_path / "script").read_bytes()).hexdigest()})
    release(kube, step())
    wait_for_message(kube, "wrong checksum")  # so the run during which it changed did not pass
    assert not (tmp_path / "tampered").exists()


def test_a_measurement(start, script, kube):
    body = """
        [ "$1" = measure ] || exit 0
        grep -q '"status":{"n"' || { echo '{"n": 1}' >"$SLUICE_STATUS"; exit 11; }
        echo "asking"; echo .25
    """
    start(script(body), "metricProviderPlugins")
    metric = {"name": "m", "successCondition": "result == 0.25"}
    spec = {"metrics": [{**metric, "provider": {"plugin": {"acme/script": {}}}}]}
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun"}
    kube.apply({**kind, "metadata": {"name": "run"}, "spec": spec})
    run = kube.wait_for("AnalysisRun", "run", phase="Successful")
    assert run["status"]["metricResults"][0]["measurements"][0]["value"] == "0.25"


def test_runs_are_bounded_and_cancelled_as_groups(start, script, kube, tmp_path):
    start(
        script('[ "$1" = measure ] || exit 0; sleep 600 & echo $! >>pids; wait', timeout="1h"),
        "metricProviderPlugins",
    )
    metrics = [{"name": f"m{n}", "provider": {"plugin": {"acme/script": {}}}} for n in range(40)]
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun"}
    kube.apply({**kind, "metadata": {"name": "run"}, "spec": {"metrics": metrics}})

    def pids():
        path = tmp_path / "pids"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    wait_for(lambda: len(pids()) >= 32)
    subprocess.run(["kill", str(pids()[0])], check=True)
    wait_for(lambda: len(pids()) >= 33)
    assert sum(map(is_running, pids())) == 32
    kube.delete("AnalysisRun", "run")
    wait_for(lambda: not any(map(is_running, pids())))


def test_a_deadline_ends_the_whole_group(script, tmp_path):
    script('[ "$1" = run ] || exit 0; sleep 600 & echo $! >pid; yes')
    status, output = try_out("run", tmp_path / "script", "--timeout", "2s", "--max-calls", "1")
    assert (status, "stopped at its deadline of 2s" in output) == (1, True), output[-2000:]
    assert not is_running(int((tmp_path / "pid").read_text()))
    assert len(output) < 2**17


@pytest.mark.parametrize(
    ("content", "mode", "words"),
    [
        (b"#!/bin/sh\n", 0o644, "it is not executable: run chmod +x"),
        (b"echo hello\n", 0o755, "it has no #! line"),
        (b"", 0o755, "it has no #! line"),
        (b"#!/bin/sh\r\n", 0o755, "save it with LF line endings"),
        (b"\xef\xbb\xbf#!/bin/sh\n", 0o755, "byte order mark"),
        (b"#!/no/such/shell\n", 0o755, "its interpreter or dynamic loader is not installed"),
        (b'#!/bin/sh\nln -s "$0" "$SLUICE_STATUS"\n', 0o755, "must be a regular file"),
        (b'#!/bin/sh\nmkfifo "$SLUICE_OUTPUTS"\n', 0o755, "must be a regular file"),
        (b'#!/bin/sh\nseq 9999 >"$SLUICE_STATUS"\n', 0o755, "larger than the limit of 16 KiB"),
    ],
)
def test_mistakes_are_named(tmp_path, content, mode, words):
    write_program(tmp_path / "script", content).chmod(mode)
    status, output = try_out("run", tmp_path / "script", "--max-calls", "1")
    assert (status, words in output) == (1, True), output


def test_the_manuals_script(start, kube, tmp_path):
    text = examples("script-plugins.md", "sh")[0]
    path, lock = write_program(tmp_path / "freeze", text.encode()), tmp_path / "lock"
    status, output = try_out("check", path, "--config", f"{{lock: {lock}}}")
    assert (status, "0 failed" in output) == (0, True), output

    lock.touch()
    start({"name": "acme/script", "location": f"script://{path}"})
    release(kube, step(lock=str(lock)))
    wait_for_message(kube, f"waiting for {lock} to go")
    lock.unlink()
    assert wait_until_released(kube)[0]["message"] == "the way is free"


@pytest.mark.parametrize(
    "body",
    ["echo no route >&2; sleep 5.5", "seq 3000 >&2; echo no route >&2; echo ' ' >&2"],
    ids=["long-before-the-exit", "after-many-lines"],
)
def test_an_error_has_its_cause(script, tmp_path, body):
    script(f"{body}; exit 3")
    code, printed = try_out("run", tmp_path / "script")
    assert (code, "the script exited with status 3: no route" in printed) == (1, True)


def test_check_skips_a_call_that_scripts_do_not_get(script, tmp_path):
    script("echo 1")
    _, printed = try_out("check", tmp_path / "script", "--kind=metric")
    assert re.search(r"^skip  metric: garbage collect", printed, re.M)


@needs_landlock
def test_isolation_can_be_tried_with_no_cluster(script, tmp_path):
    script('[ "$1" = run ] || exit 0; touch mark 2>/dev/null && echo free || echo confined')
    assert 'message: "confined"' in try_out("run", tmp_path / "script", "--isolate")[1]
    assert try_out("check", tmp_path / "script", "--isolate", "--kind=step")[0] == 0
    assert not (tmp_path / "mark").exists()
    assert 'message: "free"' in try_out("run", tmp_path / "script")[1]


def test_a_memory_limit_can_be_tried_with_no_cluster(script, tmp_path):
    script(f"{sys.executable} -c \"import time; held = b'x' * (200 << 20); time.sleep(60)\"")
    code, printed = try_out("run", tmp_path / "script", "--memory=50Mi")
    assert (code, "stopped at its memory limit of 50 MiB" in printed) == (1, True)
