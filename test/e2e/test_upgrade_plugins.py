"""Plugins of the last release run today, as they were built and when built with today's SDKs.

Each is the release's probe, which uses every part of its SDK.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from sluice_sandbox import run
from support import BUILD, CHECKOUT
from support.plugin_process import go_build
from support.released import released
from support.releases import CANARIES, release, wait_until_released
from support.unruly import write_program


def build_in_c(source, _checkout, build, folder, *first):
    run("cmake", "--install", build, "--prefix", folder / "prefix")
    (package,) = folder.glob("prefix/**/sluice-plugin.pc")
    search = {"PKG_CONFIG_PATH": str(package.parent)}
    options = shlex.split(run("pkg-config", "--cflags", "--libs", "sluice-plugin", env=search))
    strict = ("-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types")
    probe = source / "test/e2e/probes/probe.c"
    run(os.environ.get("CC", "cc"), *strict, *first, probe, "-o", folder / "probe", *options)
    return folder / "probe"


def build_in_go(source, checkout, _build, folder):
    sdk = shutil.copytree(checkout / "plugin-sdk/go", folder / "sdk")
    probe = shutil.copytree(source / "plugin-sdk/go/internal/probe", Path(sdk, "internal/released"))
    return go_build(probe, folder / "probe")


def build_in_python(source, checkout, _build, folder):
    sdk = f"PYTHONPATH={checkout / 'plugin-sdk/python/src'}"
    command = shlex.join(["env", sdk, sys.executable, str(source / "test/e2e/probes/probe.py")])
    return write_program(folder / "probe", f"#!/bin/sh\nexec {command}\n".encode())


BUILDERS = {"c": build_in_c, "go": build_in_go, "python": build_in_python}


@pytest.fixture(
    scope="module",
    params=[(language, sdk) for language in BUILDERS for sdk in ("released", "current")],
    ids="-".join,
)
def probe(request, tmp_path_factory):
    language, sdk = request.param
    old = released()
    trees = (old.source, old.build) if sdk == "released" else (CHECKOUT, BUILD)
    return BUILDERS[language](old.source, *trees, tmp_path_factory.mktemp(language))


def test_it_keeps_to_the_protocol(probe, sluice):
    sluice("plugin", "check", probe)


def test_c_that_was_compiled_with_the_released_header_links_with_todays_library(sluice, tmp_path):
    source = released().source
    header = f"-I{source / 'plugin-sdk/c/include'}"
    sluice("plugin", "check", build_in_c(source, CHECKOUT, BUILD, tmp_path, header))


def test_it_passes_a_step_and_an_analysis(probe, kube, controller):
    name = "acme/probe"
    plugins = [{"name": name, "location": f"file://{probe}"}]
    controller.start(*CANARIES, config={"stepPlugins": plugins, "metricProviderPlugins": plugins})
    metric = {
        "name": "echo",
        "provider": {"plugin": {name: {"do": "json"}}},
        "successCondition": 'result.name == "echo"',
    }
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AnalysisTemplate",
            "metadata": {"name": "probe"},
            "spec": {"metrics": [metric]},
        }
    )
    analysis = {"analysis": {"templates": [{"templateName": "probe"}]}}
    release(kube, {"plugin": {"name": name}}, analysis)

    assert [step["phase"] for step in wait_until_released(kube)] == ["Successful"]
    assert [run["status"]["phase"] for run in kube.list("AnalysisRun")] == ["Successful"]
