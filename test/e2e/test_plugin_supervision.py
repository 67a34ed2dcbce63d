"""Plugins that crash, hang, lie or change, under a controller that is never restarted for it."""

import hashlib
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from support import SLUICE, Reply, examples, secret, wait_for
from support.releases import CANARIES, command, release, wait_for_message, wait_until_released
from support.unruly import UNRULY, Unruly, children_of, is_running, write_program

QUICK = {"errorBackoff": "300ms", "minRequeue": "50ms"}


@pytest.fixture
def unruly(tmp_path):
    return Unruly(tmp_path)


@pytest.fixture
def mended(tmp_path):
    """The file whose existence ends a call's misbehaviour."""
    return tmp_path / "mended"


@pytest.fixture
def start(controller, tmp_path):
    def start(*entries, env=None, program=SLUICE, **config):
        config = {"stepPlugins": list(entries), "pluginDefaults": QUICK, **config}
        controller.start(
            *CANARIES, "--cache-dir", tmp_path / "cache", config=config, env=env, program=program
        )

    return start


@pytest.fixture
def configure(controller):
    return lambda *entries: controller.configure(
        {"stepPlugins": list(entries), "pluginDefaults": QUICK}
    )


@pytest.fixture
def sidecars(tmp_path_factory, unruly):
    """sidecars() starts the plugin on the socket sidecars.socket."""
    started = []

    def run(*args):
        started.append(subprocess.Popen(unruly.argv("--socket", run.socket, *args)))
        wait_for(lambda: started[-1].pid in [e["pid"] for e in unruly.events("listening")])
        return started[-1]

    run.socket = tmp_path_factory.mktemp("s") / "p.sock"
    yield run
    for process in started:
        process.kill()
        process.wait()


def digest(content):
    return hashlib.sha256(content).hexdigest()


def assert_held_at_step(status):
    assert (status["phase"], status["currentStepIndex"]) == ("Progressing", 0)
    assert [step["phase"] for step in status["canary"]["stepPluginStatuses"]] == ["Error"]


def calls(controller, outcome):
    labels = f'plugin="acme/unruly",method="StepPlugin/Run",outcome="{outcome}"'
    return controller.metrics().get(f"sluice_plugin_calls_total{{{labels}}}", 0)


def restarts(controller):
    return controller.metrics().get('sluice_plugin_restarts_total{plugin="acme/unruly"}', 0)


def test_fifty_hung_calls_hold_up_nothing_else(start, kube, unruly, tmp_path):
    other = Unruly(tmp_path, "acme/other")
    start(unruly.entry(timeout="1h"), other.entry())
    stuck = [f"stuck-{n}" for n in range(50)]
    release(kube, {"setWeight": 100}, unruly.step("hang", undo="hang"), names=stuck)
    wait_for(lambda: len(unruly.events("Run")) == 50, timeout=300)

    release(kube, other.step())
    assert [step["phase"] for step in wait_until_released(kube)] == ["Successful"]

    def pods():
        available = {}
        for each in kube.list("ReplicaSet"):
            if each["metadata"]["name"].startswith("stuck-7-"):
                image = each["spec"]["template"]["spec"]["containers"][0]["image"]
                available[image] = each["status"].get("availableReplicas", 0)
        return available

    wait_for(lambda: pods() == {"web:1": 0, "web:2": 1})
    command(kube, "stuck-7", abort=True)
    wait_for(lambda: pods() == {"web:1": 1, "web:2": 0})

    # Its Run alone was cancelled, and its Abort hangs as well.
    wait_for(lambda: unruly.events("cancelled") and unruly.events("Abort"))
    assert [event["name"] for event in unruly.events("Abort")] == ["stuck-7"]
    assert len(unruly.events("cancelled")) == 1
    assert len(unruly.events("Run")) == 50


def test_nothing_starts_until_it_is_called(start, controller, kube, unruly):
    start(unruly.entry())
    release(kube, {"setWeight": 50})
    wait_until_released(kube)
    assert children_of(controller.pid) == []


def test_a_crash_in_mid_call(start, controller, kube, unruly, mended):
    start(unruly.entry())
    release(kube, unruly.step("crash", until=mended))
    assert_held_at_step(wait_for_message(kube, "acme/unruly", "status 3: out of cheese"))

    mended.touch()
    wait_until_released(kube)
    assert len({call["execution_id"] for call in unruly.events("Run")}) == 1
    assert restarts(controller) == len(unruly.pids()) - 1 > 0
    assert "plugin acme/unruly: out of cheese" in controller.log()


def test_a_crash_loop_backs_off(start, configure, kube, unruly):
    start(unruly.entry("--fault", "exits", errorBackoff="1s"))
    release(kube, unruly.step(), names=["web", "api", "db"])
    assert_held_at_step(wait_for_message(kube, "status 2: cannot read /etc/unruly.conf"))

    wait_for(lambda: len(unruly.pids()) >= 4)
    times = [event["at"] for event in unruly.events("start")]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(gap > least for gap, least in zip(gaps, [0.25, 0.5, 1], strict=False)), gaps

    configure(unruly.entry())
    wait_until_released(kube)


def test_a_stopped_plugin_is_replaced(start, controller, kube, unruly, mended):
    start(unruly.entry(timeout="1s"))
    release(kube, unruly.step("freeze", until=mended))
    assert_held_at_step(wait_for_message(kube, "no reply within its deadline of 1s"))

    mended.touch()
    wait_until_released(kube)
    assert not is_running(unruly.pids()[0])
    assert "did not answer a health probe" in controller.log()


def test_a_slow_plugin_that_answers_the_probe_stays(start, controller, kube, unruly, mended):
    start(unruly.entry(timeout="300ms"))
    release(kube, unruly.step("hang", until=mended))
    wait_for(lambda: len(unruly.events("cancelled")) >= 3)
    mended.touch()
    wait_until_released(kube)
    assert len(unruly.pids()) == 1
    assert calls(controller, "timeout") >= 3


def test_a_flood_of_output(start, controller, kube, unruly):
    start(unruly.entry("--fault", "banner"))
    release(kube, unruly.step("flood"))
    assert wait_until_released(kube)[0]["executions"] == 1

    wait_for(lambda: re.search(r"plugin acme/unruly: dropped \d+ lines", controller.log()))
    log = controller.log()
    assert "plugin acme/unruly: Welcome to | the | unruly | plugin\n" in log
    assert "xxx... (line cut)\n" in log
    assert len(log) < 2**19


def test_bad_replies_never_pass(start, controller, kube, unruly):
    replies = {
        "oversized": "larger than 4 MiB",
        "large_status": "status_json: larger than the limit of 16 KiB",
        "garbage": "not a StepResponse",
        "bad_json": "status_json: not valid JSON",
        "bad_utf8": "message: not valid UTF-8",
        "unknown_phase": "phase: unknown value 99",
        "no_phase": "it has no phase",
        "unavailable": "UNAVAILABLE: the ticket system is down",
    }
    start(unruly.entry(errorBackoff="1h"))
    for action, words in replies.items():
        name = action.replace("_", "-")
        release(kube, unruly.step(action), names=[name])
        assert_held_at_step(wait_for_message(kube, "acme/unruly", words, name=name))
    assert len(unruly.pids()) == 1
    assert (calls(controller, "ok"), calls(controller, "invalid") >= 6) == (0, True)


def test_a_failed_init_is_shown_and_nothing_else_is_called(start, kube, unruly):
    start(unruly.entry("--fault", "init-fails"))
    release(kube, unruly.step())
    assert_held_at_step(wait_for_message(kube, "InitPlugin", "no licence"))
    wait_for(lambda: not is_running(unruly.pids()[0]))
    assert {event["event"] for event in unruly.events()} == {"start", "Init"}


def test_a_download_recovers_from_each_fault_as_it_is_mended(start, kube, unruly, http_server):
    url = http_server.reply("/plugin", 404)
    headers = [{"secretRef": {"name": "token"}}]
    start({"name": unruly.name, "location": f"{url}?key=s3cret", "headersFrom": headers})
    release(kube, unruly.step())
    wait_for_message(kube, 'there is no Secret "token"')

    kube.apply(secret("token", Authorization="Bearer abc\n"))
    status = wait_for_message(kube, "cannot download it", "HTTP 404")
    assert_held_at_step(status)
    assert "s3cret" not in status["message"]
    assert http_server.requests[0].headers["Authorization"] == "Bearer abc"

    http_server.reply("/plugin", body=b"\x7fELF" + bytes(60))
    wait_for_message(kube, "built for another CPU")
    http_server.reply("/plugin", body=unruly.script())
    wait_until_released(kube)


def test_a_checksum_is_enforced_and_caches(start, controller, kube, unruly, http_server, tmp_path):
    good, bad = unruly.script(), unruly.script("--label", "tampered")
    url = http_server.reply("/plugin", body=bad)
    start({"name": unruly.name, "location": url, "sha256": digest(good)})
    release(kube, unruly.step())
    assert_held_at_step(wait_for_message(kube, "wrong checksum", digest(bad), digest(good)))
    assert unruly.events() == []

    http_server.reply("/plugin", body=good)
    wait_until_released(kube)
    assert os.listdir(tmp_path / "cache/plugins") == [digest(good)]

    http_server.reply("/plugin", 500)
    controller.restart()
    release(kube, unruly.step(), names=["again"])
    wait_until_released(kube, "again")


def test_a_slow_download_holds_up_no_other_plugin(start, kube, unruly, http_server, mended):
    def stall(_):
        wait_for(mended.exists)
        return Reply(404)

    url = http_server.route("/slow", stall)
    slow = [{"name": f"slow/{n}", "location": url, "timeout": "200ms"} for n in range(8)]
    start(*slow, {"name": unruly.name, "location": http_server.reply("/p", body=unruly.script())})
    release(kube, unruly.step(), {"plugin": {"name": "slow/0"}})
    wait_for_message(kube, "slow/0", "still being downloaded")
    mended.touch()


def test_a_file_is_checked_and_need_not_be_executable(start, kube, unruly, tmp_path):
    path = tmp_path / "plugin"
    start({"name": unruly.name, "location": f"file://{path}", "sha256": digest(unruly.script())})
    release(kube, unruly.step())
    wait_for_message(kube, f"{path}: No such file")
    write_program(path, unruly.script("--label", "tampered"))
    wait_for_message(kube, "wrong checksum")
    path.chmod(0o644)
    path.write_bytes(unruly.script())
    assert wait_until_released(kube)[0]["message"] == "v1"


def test_a_live_upgrade(start, configure, controller, kube, unruly, mended):
    start(unruly.entry(timeout="1h"))
    release(kube, unruly.step("hang", until=mended), names=["early"])
    wait_for(lambda: unruly.events("Run"))

    configure(unruly.entry("--label", "v2"))
    wait_for(lambda: "the new version takes over" in controller.log())
    release(kube, unruly.step(), names=["late"])
    assert wait_until_released(kube, "late")[0]["message"] == "v2"
    old, new = unruly.pids()
    assert is_running(old)

    mended.touch()
    step = wait_until_released(kube, "early")[0]
    assert (step["message"], step["executions"]) == ("v1", 1)
    wait_for(lambda: not is_running(old))
    assert is_running(new)
    assert restarts(controller) == 0


def test_plugins_are_added_removed_and_disabled(start, configure, kube, unruly):
    start()
    release(kube, unruly.answering("RUNNING", requeue_after_ms=1))
    wait_for_message(kube, "acme/unruly", "not configured: add it to stepPlugins")

    configure(unruly.entry())
    wait_for_message(kube, "v1")
    configure()
    wait_for_message(kube, "not configured")
    wait_for(lambda: not is_running(*unruly.pids()))

    configure(unruly.entry(disabled=True))
    assert wait_until_released(kube)[0]["disabled"]
    assert len(unruly.pids()) == 1


def test_timing_changes_keep_the_process(start, configure, kube, unruly):
    def backoff():
        return kube.get("Rollout", "web")["status"]["canary"]["stepPluginStatuses"][0]["backoff"]

    start(unruly.entry(defaultRequeue="120ms"))
    release(kube, unruly.answering("RUNNING"))
    wait_for(lambda: backoff() == "120ms")
    configure(unruly.entry(defaultRequeue="120ms", minRequeue="1h"))
    wait_for(lambda: backoff() == "1h0m0s")
    assert len(unruly.pids()) == 1


def test_a_malformed_list_leaves_the_last_good_one(start, controller, kube, unruly):
    start(unruly.entry())
    controller.configure({"stepPlugins": "- name: acme/new\n  location: [\n"})
    event = wait_for(lambda: kube.events("sluice-config")[0])
    assert (event["reason"], event["message"][:18]) == ("InvalidConfig", "stepPlugins: line ")
    assert event["message"] in controller.log()

    release(kube, unruly.step())
    wait_until_released(kube)
    assert len(unruly.events("Run")) == 1
    release(kube, {"plugin": {"name": "acme/new"}}, names=["new"])
    wait_for_message(kube, "acme/new", "the ConfigMap is invalid: stepPlugins: line ", name="new")


def test_the_environment(start, controller, kube, unruly):
    wanted = {"FROM_POD": "a", "FOR_ALL": "b", "OWN": "c", "KUBECONFIG": str(controller.kubeconfig)}
    defaults = {"env": {"FOR_ALL": "b", "OWN": "overridden"}}
    start(unruly.entry(env={"OWN": "c"}), env={"FROM_POD": "a"}, pluginDefaults=defaults)
    release(kube, unruly.step("environment", names=list(wanted)))
    assert wait_until_released(kube)[0]["status"].items() >= wanted.items()
    assert Path(unruly.events("start")[0]["folder"]).stat().st_mode & 0o777 == 0o700


def test_secrets_are_redacted(start, controller, kube, unruly):
    start(unruly.entry())
    kube.apply(secret("api", token="correct-horse-battery"))
    token = {"secretKeyRef": {"name": "api", "key": "token"}}
    release(kube, unruly.step("leak", token=token), unruly.step("leak_in_error", token=token))

    status = wait_for_message(kube, "PERMISSION_DENIED: refused *****")
    first = status["canary"]["stepPluginStatuses"][0]
    assert (first["message"], first["status"]["sent"]) == ("sent *****", ["*****"])
    wait_for(lambda: "(line cut)" in controller.log())
    assert "the token is *****" in controller.log()
    assert "correct-horse" not in f"{status} {kube.events()} {controller.log()}"


def test_a_sidecar_may_come_late_and_restart(start, controller, kube, unruly, sidecars):
    start({"name": unruly.name, "location": f"unix://{sidecars.socket}"})
    release(kube, unruly.step(), names=["first"])
    wait_for_message(kube, f"cannot connect to unix:{sidecars.socket}", name="first")
    old = sidecars()
    wait_until_released(kube, "first")

    old.kill()
    new = sidecars()
    release(kube, unruly.step(), names=["second"])
    wait_until_released(kube, "second")
    seen = [event["event"] for event in unruly.events("Init", "Run") if event["pid"] == new.pid]
    assert seen == ["Init", "Run"]

    controller.stop()
    controller.restart()
    release(kube, unruly.step(), names=["third"])
    wait_until_released(kube, "third")
    assert new.poll() is None


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_the_controller(start, controller, kube, unruly, tmp_path, how):
    stubborn = ["--fault", "ignores-sigterm"] if how == signal.SIGKILL else []
    wrapper = write_program(tmp_path / "wrapper", unruly.script(*stubborn))
    start({"name": unruly.name, "location": f"file://{wrapper}"})
    release(kube, unruly.step("hang"))
    wait_for(lambda: unruly.events("Run"))
    janitor_and_wrapper = children_of(controller.pid)
    assert len(janitor_and_wrapper) == 2

    controller.kill() if how == signal.SIGKILL else controller.stop()
    wait_for(lambda: not any(map(is_running, janitor_and_wrapper + unruly.pids())))
    assert not Path(unruly.events("start")[0]["folder"]).parent.exists()


def test_an_argo_plugin_and_its_bridge_live_and_die_together(start, kube, unruly, tmp_path):
    """Both are stand-ins, so that this needs no Go."""
    bundled, seen = tmp_path / "libexec/sluice/plugins", tmp_path / "seen"
    bundled.mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    bridge = f'#!/bin/sh\necho "$$ $*" >>{seen}\nexec {shlex.join(unruly.argv())}\n'
    write_program(bundled / "argo-bridge", bridge.encode())
    argo = f"""#!/bin/sh
        echo "$$ $ARGO_ROLLOUTS_RPC_PLUGIN" >>{seen}
        echo '1|1|unix|/argo.sock|netrpc|'
        exec sleep 600"""
    entry = {
        "name": unruly.name,
        "location": f"file://{write_program(tmp_path / 'a', argo.encode())}",
    }
    start(entry, program=shutil.copy(SLUICE, tmp_path / "bin"))
    release(kube, unruly.answering("RUNNING", requeue_after_ms=1))

    def pair(number):
        lines = [line.split(" ", 1) for line in seen.read_text().splitlines()][2 * number :][:2]
        assert [words for _, words in lines] == ["step", "--connect unix /argo.sock"]
        assert int(lines[1][0]) in [run["pid"] for run in unruly.events("Run")]
        return [int(pid) for pid, _ in lines]

    wait_for(seen.exists)
    for victim in (0, 1):
        pids = wait_for(lambda victim=victim: pair(victim))
        os.kill(pids[victim], signal.SIGKILL)
        wait_for(lambda pids=pids: not any(map(is_running, pids)))
    wait_for(lambda: pair(2))


def test_the_manuals_config_map(start, kube, unruly, http_server, sidecars):
    program = unruly.script()
    http_server.reply("/change-ticket-1.4.0", body=program)
    sidecars()
    text = examples("plugins.md")[0]
    text = re.sub(r"sha256: \w+", f"sha256: {digest(program)}", text)
    text = text.replace("https://downloads.example.com", http_server.url)
    text = text.replace("/run/plugins/smoke-test.sock", str(sidecars.socket))
    text = text.replace("/opt/plugins/error-budget", str(UNRULY))
    assert "example.com" not in text
    kube.apply(secret("download-token", Authorization="Bearer abc"))
    start(**yaml.safe_load(text)["data"])

    metric = {"acme/error-budget": {"do": "measure", "with": {"number": 0.5}}}
    kube.apply(f"""
        apiVersion: argoproj.io/v1alpha1
        kind: AnalysisTemplate
        metadata: {{name: budget}}
        spec:
          metrics: [{{name: left, successCondition: result == 0.5, provider: {{plugin: {metric}}}}}]
    """)
    steps = [{"plugin": {"name": name}} for name in ("acme/change-ticket", "acme/smoke-test")]
    release(kube, *steps, {"analysis": {"templates": [{"templateName": "budget"}]}})
    assert [step["phase"] for step in wait_until_released(kube)] == ["Successful"] * 2
    assert [run["status"]["phase"] for run in kube.list("AnalysisRun")] == ["Successful"]
