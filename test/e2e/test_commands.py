"""The commands that people type: status, promote and its like, lint, help and completion."""

import json
import os
import pty
import re
import subprocess

import pytest

from support import SLUICE, rollout, wait_for
from support.releases import CANARIES, release
from support.rollouts import healthy, images, pod_uids

PAUSE = {"pause": {}}


def status(sluice, *args):
    return json.loads(sluice("status", *args, "-o", "json").stdout)


def on_terminal(kubeconfig, *args, **env):
    """Returns what the command prints when its output is a terminal."""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "KUBECONFIG": str(kubeconfig), "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([SLUICE, *args], stdout=terminal, env=environment | env, check=True)
    text = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    return text


def test_status_shows_the_steps_and_why_one_waits(kube, controller, sluice, http_server):
    url = http_server.reply("/gate", 202, {"message": "waiting for \x1b[2JOPS-412"})
    controller.start(*CANARIES)
    plugin = {"plugin": {"name": "webhook", "config": {"url": url}}}
    release(kube, {"setWeight": 50}, plugin, PAUSE, replicas=2)

    def tree():
        text = sluice("status", "rollout/web").stdout
        return "OPS-412" in text and text

    text = wait_for(tree)
    assert re.search(r"rollout/web +Progressing +revision 2, step 2 of 3", text)
    assert re.search(r"✔ setWeight 50% +Done\n.*plugin webhook +Running +\d+ run", text)
    assert re.search(r"○ pause +Pending", text)
    assert "canary, 1/1 pods, web:2" in text
    assert "\x1b" not in text

    assert [(node["name"], node["tone"]) for node in status(sluice)] == [("web", "busy")]
    everywhere = sluice("status", "-A", "-n", "default").stdout
    assert re.search(f"{kube.namespace}  +rollout/web", everywhere)
    assert "No Rollouts" in sluice("status", "-n", "default").stdout

    where = (controller.kubeconfig.parent / "local/kubeconfig", "status", "-n", kube.namespace)
    assert "\x1b[36m" in on_terminal(*where)
    assert "\x1b" not in on_terminal(*where, NO_COLOR="1")


def test_names_line_up_across_namespaces(kube, sluice):
    longer = f"{kube.namespace}-longer"
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": longer}})
    for namespace in (kube.namespace, longer):
        web = rollout()
        web["metadata"]["namespace"] = namespace
        kube.apply(web)
    lines = [line for line in sluice("status", "-A").stdout.splitlines() if kube.namespace in line]
    assert [line.index("rollout/web") for line in lines] == [lines[0].index("rollout/web")] * 2


def test_wait_exits_by_the_outcome(kube, controller, sluice):
    def wait(timeout="90s"):
        return sluice("status", "ro/web", "--wait", "--timeout", timeout, check=False)

    controller.start(*CANARIES)
    release(kube, {"setWeight": 50}, PAUSE, replicas=2)
    kube.wait_for("Rollout", "web", phase="Paused")
    late = wait("300ms")
    assert (late.returncode, late.stderr) == (1, "sluice: timed out: web is Paused\n")
    assert "sluice promote rollout/web" in late.stdout

    assert sluice("abort", "rollout/web").stdout == "rollout/web aborted\n"
    failed = wait()
    assert (failed.returncode, failed.stderr) == (1, "sluice: web is Degraded\n")

    # With nobody to act on the retry, the old failure must not be taken for its outcome.
    controller.stop()
    sluice("retry", "rollout/web")
    assert "outcome" not in status(sluice, "rollout/web")
    controller.restart()
    kube.wait_for("Rollout", "web", phase="Paused")
    sluice("promote", "rollout/web")
    assert wait().returncode == 0
    wait_for(lambda: images(kube) == {"web:2": 2})


def test_wait_gives_up_on_an_error_that_lasts(kube, controller, sluice):
    controller.start("--controllers=application")
    kube.apply("""
        apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: web}
        spec:
          project: absent
          source: {repoURL: "https://git.example/web", path: .}
          destination: {name: in-cluster}
    """)
    failed = sluice("status", "app/web", "--wait", "--error-timeout=500ms", check=False)
    assert failed.returncode == 1
    assert re.fullmatch(r"sluice: web has an error: .*absent.*\n", failed.stderr)


def test_watch_prints_each_change(sandbox, kube, controller, sluice):
    controller.start(*CANARIES)
    release(kube, PAUSE)
    where = ("--kubeconfig", sandbox.cluster.kubeconfig, "-n", kube.namespace)
    command = [SLUICE, "status", "rollout/web", "--watch", "-ojson", "--timeout=90s", *where]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        phases = (json.loads(line)["phase"] for line in watcher.stdout)
        assert "Paused" in phases
        sluice("promote", "rollout/web")
        assert "Healthy" in phases
        watcher.terminate()


def test_pause_promote_undo_and_restart(kube, controller, sluice):
    controller.start(*CANARIES)
    release(kube, PAUSE, PAUSE)
    kube.wait_for("Rollout", "web", phase="Paused")
    sluice("pause", "rollout/web")
    kube.wait_for("Rollout", "web", message="manually paused")
    sluice("promote", "rollout/web", "--full")
    sluice("status", "rollout/web", "--wait")

    before = pod_uids(kube)
    sluice("restart", "rollout/web")
    sluice("status", "rollout/web", "--wait", "--timeout", "90s")
    assert not pod_uids(kube) & before

    sluice("undo", "rollout/web", "--to-revision", "1")
    template = kube.get("Rollout", "web")["spec"]["template"]
    assert template["spec"]["containers"][0]["image"] == "web:1"


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (("status", "rollout/absent"), 1, "absent not found"),
        (("status", "deployment/web"), 2, "is not rollout/NAME"),
        (("status", "--wait"), 2, "--wait needs KIND/NAME"),
        (("status", "--timeout", "soon"), 2, '"soon" is not a duration'),
        (("promote",), 2, "promote needs KIND/NAME"),
        (("promote", "rollout/web", "--fast"), 2, "unknown flag --fast"),
        (("sync", "rollout/web"), 1, "Rollout"),
        (("status", "--context", "nowhere"), 1, 'no context "nowhere"; use one of: local'),
        (("frobnicate",), 2, 'unknown command "frobnicate"'),
    ],
)
def test_a_mistake_gets_one_line(kube, sluice, args, code, words):
    kube.apply(rollout())
    done = sluice(*args, check=False)
    assert done.returncode == code
    assert words in done.stderr
    assert done.stderr.count("\n") == 1


def test_an_unseen_change_is_not_reported_as_healthy(kube, controller, sluice):
    controller.start(*CANARIES)
    healthy(kube, rollout())
    controller.stop()
    assert status(sluice, "rollout/web")["outcome"] == "succeeded"
    kube.apply(rollout(image="web:2"))
    assert "has not yet seen" in status(sluice, "rollout/web")["message"]


MANIFESTS = """\
# Two good objects, a foreign one, and an empty document.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: cart}
spec:
  selector:
    matchLabels: &labels {app: cart}
  template:
    metadata: {labels: *labels}
    spec: {containers: [{name: main, image: "cart:1"}]}
  strategy:
    canary:
      steps:
        - setWeight: 20
        - pause:
            duration: 10m
---
---
apiVersion: v1
kind: Service
metadata: {name: cart}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sluice-config}
data:
  stepPlugins: "[{name: acme/check, location: 'file:///check'}]"
"""


def lint(text, tmp_path, encoding="utf-8"):
    (tmp_path / "app.yaml").write_bytes(text.encode(encoding))
    done = subprocess.run(
        [SLUICE, "lint", "app.yaml"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout.splitlines()[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lint_reads_files_as_people_save_them(tmp_path, encoding):
    saved = MANIFESTS.replace("\n", "\r\n")
    assert lint(saved, tmp_path, encoding) == (0, "2 objects checked, 0 faults")


@pytest.mark.parametrize(
    ("right", "wrong", "report"),
    [
        ("10m", "10x", "16: Rollout cart: spec.strategy.canary.steps[1].pause.duration: "),
        ("setWeight: 20", "setWieght: 20", "14: Rollout cart: spec.strategy.canary.steps[0]"),
        ("    canary:", "    blueGreen:", "13: Rollout cart: spec.strategy.blueGreen.steps: "),
        ("io/v1alpha1", "io/v2", "2: Rollout cart: apiVersion: must be"),
        ("file:///", "ftp://", "27: ConfigMap sluice-config: data.stepPlugins[0].location: "),
        ("kind: Rollout", "kind: rollout", "3: rollout cart: kind: must be"),
        ("kind: Rollout", "kind: RollOut", "3: RollOut cart: kind: must be Rollout"),
        ("*labels", "*nothing", "9: alias of an anchor"),
    ],
)
def test_lint_gives_the_file_and_line(tmp_path, right, wrong, report):
    code, line = lint(MANIFESTS.replace(right, wrong), tmp_path)
    assert code == 1
    assert line.startswith(f"app.yaml:{report}")


def test_every_command_has_help_with_examples():
    listing = subprocess.check_output([SLUICE, "--help"], text=True)
    commands = re.findall(r"^  (\S+(?: [a-z]+)?)  +[A-Z]", listing, re.M)
    assert {"status", "chart list", "plugin check", "controller"} <= set(commands)
    for command in set(commands) - {"version"}:
        text = subprocess.check_output([SLUICE, *command.split(), "--help"], text=True)
        assert f"sluice {command}" in text.partition("Examples:")[2], command
    version = subprocess.check_output([SLUICE, "--version"], text=True)
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", version)


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("p", ["promote", "pause", "plugin"]),
        ("chart re", ["resolve"]),
        ("status --wa", ["--watch", "--wait"]),
        ("abort ro", ["rollout/"]),
    ],
)
def test_bash_completes(typed, offers):
    script = """
        source <("$0" completion bash)
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        _sluice
        echo "${COMPREPLY[@]}"
    """
    printed = subprocess.check_output(["bash", "-c", script, SLUICE, *typed.split()], text=True)
    assert printed.split() == offers
