"""The examples of docs/writing-plugins.md, built elsewhere against the installed SDKs."""

import os
import re
import subprocess

import pytest

from support import BUILD, CHECKOUT, examples, require
from support.plugin_process import PluginProcess
from support.releases import wait_for_message

GUIDE = (CHECKOUT / "docs/writing-plugins.md").read_text()


def blocks(heading):
    """Returns the language, the file name and the text of each example under a heading."""
    section = GUIDE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', section, re.M | re.S)


def follow(heading, directory, prefix):
    """Writes a section's files and runs its commands."""
    env = {**os.environ, "PREFIX": str(prefix), "PYTHONPATH": ""}
    for language, name, text in blocks(heading):
        if name:
            (directory / name).write_text(text)
        elif language == "sh":
            subprocess.run(["sh", "-euc", text], cwd=directory, env=env, check=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    root = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", root / "first"], check=True)
    return (root / "first").rename(root / "moved")


@pytest.fixture(scope="module", params=["C", "Python", "Go"])
def workshop(request, prefix, tmp_path_factory):
    if request.param == "Go":
        require("go")
    directory = tmp_path_factory.mktemp("example")
    follow(f"In {request.param}", directory, prefix)
    return directory


def test_the_example_gates_a_rollout(workshop, prefix, kube, controller):
    follow("Check it and use it", workshop, prefix)
    kube.apply((workshop / "config.yaml").read_text().replace("/plugins/", f"{workshop}/"))
    controller.start(
        "--controllers", "rollout,analysis", program=prefix / "bin/sluice", env={"PYTHONPATH": ""}
    )

    def release(image, phase):
        kube.apply((workshop / "rollout.yaml").read_text().replace("acme/cart:1", image))
        return kube.wait_for("Rollout", "cart", phase=phase)["status"]

    release("acme/cart:1", "Healthy")
    passed = release("acme/cart:2", "Healthy")
    assert passed["canary"]["stepPluginStatuses"][0]["message"] == "every image is from acme/"
    aborted = release("other/cart:3", "Degraded")
    assert "other/cart:3 is not from acme/" in aborted["message"]
    assert aborted["stableRS"] == passed["stableRS"]

    kube.apply(
        (workshop / "rollout.yaml").read_text().replace("prefix:", "prefx:").replace(":1", ":4")
    )
    wait_for_message(kube, "config.prefx: no such option (did you mean prefix?)", name="cart")


@pytest.mark.parametrize("workshop", ["C"], indirect=True)
def test_the_example_built_by_cmake_runs(workshop):
    with PluginProcess(workshop / "build/image-policy") as plugin:
        assert plugin.step({})["message"] == "config: prefix is required"


@pytest.mark.parametrize("workshop", ["Python"], indirect=True)
def test_the_metric_example_runs(workshop, tmp_path):
    (example,) = examples("plugin-sdks.md", "python", "queue_depth.py")
    (tmp_path / "queue_depth.py").write_text(example)
    python = workshop / "venv/bin/python"
    with PluginProcess(python, tmp_path / "queue_depth.py", env={"PYTHONPATH": ""}) as plugin:
        assert plugin.measure({"spool": str(tmp_path)}) == {"number": 1}
    assert list(workshop.glob("venv/lib/*/site-packages/sluice_plugin/py.typed"))
