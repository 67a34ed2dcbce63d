"""scripts/sandbox, and that a sandbox leaves nothing behind however it ends."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from sluice_sandbox import Kube, environment, http_get
from support import CHECKOUT, examples, wait_for

SANDBOX = CHECKOUT / "scripts/sandbox"


@pytest.fixture
def temp():
    """A TMPDIR for the sandboxes of one test, which tells their processes from any others."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)
        command(directory, "down").wait()


def command(temp, *args, **env):
    return subprocess.Popen(
        [SANDBOX, *args],
        env={**environment(), "TMPDIR": str(temp), **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def leftovers(temp):
    processes = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if os.fsencode(temp) in (arguments := path.read_bytes()):
                processes.append(arguments)
    return processes + list(temp.iterdir())


def test_two_sandboxes_run_side_by_side_until_each_is_taken_down(temp):
    starting = [command(temp, "up", "--json", "--no-crds") for _ in range(2)]
    first, second = (json.loads(each.communicate()[0]) for each in starting)
    assert [each.returncode for each in starting] == [0, 0]

    assert command(temp, "down", first["directory"]).wait() == 0
    assert not Path(first["directory"]).exists()
    assert Kube(Path(second["kubeconfig"])).get("Namespace", "default")
    assert http_get(f"http://{second['registry']}/v2/") == b"{}"
    assert b"Ready" in http_get(f"{second['prometheus']}/-/ready")

    assert command(temp, "down").wait() == 0
    assert leftovers(temp) == []


def test_ctrl_c_removes_a_running_sandbox(temp):
    owner = command(temp, "up", "--no-detach", "--no-crds")
    assert owner.stdout.readline().startswith(f"export KUBECONFIG={temp}")
    owner.send_signal(signal.SIGINT)
    assert owner.communicate()[1] == ""
    assert owner.returncode == 130
    assert leftovers(temp) == []


def test_a_sandbox_goes_when_its_owner_is_killed_while_it_starts(temp):
    owner = command(temp, "up", "--json", "--no-crds")
    wait_for(lambda: [log for log in temp.glob("*/*apiserver.log") if log.stat().st_size])
    owner.kill()
    owner.communicate()
    wait_for(lambda: not leftovers(temp))


def test_run_gives_a_program_the_sandbox_and_passes_on_its_status(temp):
    owner = command(temp, "run", "--no-crds", "sh", "-c", "kubectl get ns default -o name; exit 3")
    assert owner.communicate()[0] == "namespace/default\n"
    assert owner.returncode == 3
    assert leftovers(temp) == []


def test_pods_can_be_made_slow_to_start(temp):
    script = "kubectl run web --image=web && sleep 1 && kubectl get pods"
    owner = command(temp, "run", "--no-crds", "--pod-start=3600", "sh", "-c", script)
    assert "Pending" in owner.communicate()[0]


def test_a_sandbox_with_traffic_names_its_proxy_and_takes_it_along(temp):
    sandbox = json.loads(command(temp, "up", "--json", "--no-crds", "--traffic").communicate()[0])
    assert http_get(f"http://{sandbox['proxy']}/ping") == b"OK"
    assert command(temp, "down").wait() == 0
    assert leftovers(temp) == []


def test_a_part_that_fails_to_start_is_named_with_its_own_words(temp, tmp_path):
    (tmp_path / "etcd").write_text("#!/bin/sh\necho no space left; exit 4\n")
    (tmp_path / "etcd").chmod(0o755)
    owner = command(temp, "up", "--no-crds", KUBEBUILDER_ASSETS=str(tmp_path))
    assert owner.communicate()[1] == "sandbox: etcd exited with 4:\nno space left\n"
    assert owner.returncode == 1
    assert leftovers(temp) == []


def test_the_python_example_of_the_manual(temp):
    example = examples("sandbox.md", "python", "by_hand.py")[0]
    subprocess.run(
        [sys.executable, "-c", example], env={**environment(), "TMPDIR": temp}, check=True
    )
    assert leftovers(temp) == []
