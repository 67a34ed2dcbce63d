"""From `helm push` to production, with the installed binary and a plugin that uses no SDK."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from sluice_sandbox import run
from sluice_sandbox.janitor import started_at
from story import Shop
from support import BUILD, CHECKOUT, wait_for

pytestmark = pytest.mark.apply_role

PLUGIN = "example/journal"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Sluice installed outside the checkout, with the plugin and its generated modules."""
    prefix = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    proto = CHECKOUT / "proto/sluice/plugin/v1"
    outputs = (f"--python_out={prefix}", f"--grpc_python_out={prefix}")
    run(sys.executable, "-m", "grpc_tools.protoc", f"-I{proto}", *outputs, "plugin.proto")
    shutil.copy(Path(__file__).parent / "programs/journal_plugin.py", prefix)
    return prefix


@pytest.fixture
def journal(tmp_path):
    """Returns a function that reads the plugin's calls."""
    path = tmp_path / "journal"
    path.touch()
    return lambda: [json.loads(line) for line in path.read_text().split("\n")[:-1]]


@pytest.fixture
def shop(sandbox, namespace, controller, prefix, tmp_path):
    """The shop on 1.0.0 in both waves."""
    plugin = {
        "name": PLUGIN,
        "location": f"file://{sys.executable}",
        "args": [str(prefix / "journal_plugin.py"), str(tmp_path)],
    }
    controller.start(
        "--chart-interval=1s", config={"stepPlugins": [plugin]}, program=prefix / "bin/sluice"
    )
    shop = Shop(sandbox, namespace, prefix=f"{namespace}-")
    shop.install(
        step_plugin={"name": PLUGIN, "config": {"as": "step"}},
        gate_plugin={"name": PLUGIN, "config": {"as": "gate"}},
        on_failure="Halt",
    )
    wait_for(lambda: shop.settled("Healthy", "1.0.0"))
    return shop


def calls(entries, namespace):
    """Returns the journal as "run step staging", with the repeats of a call folded."""
    by_call = {(entry["execution"], entry["operation"]): entry for entry in entries}
    return [
        f"{e['operation']} {e['config']['as']} {e['namespace'].removeprefix(namespace)[1:]}".strip()
        for e in by_call.values()
    ]


def test_a_good_version_is_released_and_a_bad_one_is_stopped(
    shop, namespace, controller, sluice, journal
):
    shop.push("1.1.0")
    wait_for(lambda: shop.settled("Healthy", "1.1.0"), timeout=180)
    released = ["run step staging", "run gate", "run step production"]
    assert calls(journal(), namespace) == released

    shop.push("1.2.0")
    wait_for(lambda: shop.settled("Halted", "1.1.0"), timeout=180)
    stopped = [*released, "run step staging", "abort step staging"]
    wait_for(lambda: calls(journal(), namespace) == stopped)
    assert shop.analyses("staging") == ["Failed", "Successful"]
    assert shop.analyses("production") == ["Successful"]
    controller.settle("ApplicationSet", "shop")
    assert "1.2.0" not in shop.pods("production")

    status = sluice("status", "applicationset/shop", check=False).stdout
    for fact in ("1.2.0", "shop-staging", "error-rate", "0.4"):
        assert fact in status


def test_a_controller_killed_in_mid_canary_finishes_the_release(
    shop, namespace, controller, journal, tmp_path
):
    (tmp_path / "hold").touch()
    shop.push("1.1.0")
    plugin_pid = wait_for(journal)[0]["pid"]
    assert shop.pods("staging") == {"1.0.0": 3, "1.1.0": 1}

    controller.kill()
    wait_for(lambda: started_at(plugin_pid) is None, "the plugin to die with the controller")
    (tmp_path / "hold").unlink()
    controller.restart()

    wait_for(lambda: shop.analyses("production"), timeout=180)
    controller.restart()

    wait_for(lambda: shop.settled("Healthy", "1.1.0"), timeout=180)
    assert calls(journal(), namespace) == ["run step staging", "run gate", "run step production"]
    assert shop.analyses("staging") == shop.analyses("production") == ["Successful"]

    controller.stop()
    wait_for(lambda: not any(started_at(entry["pid"]) for entry in journal()))
