"""Each sample takes its example from the manual, and passes `sluice plugin check`."""

import json

import pytest
import yaml

from support import examples
from support.plugin_process import PLUGINS, PluginProcess, go_plugin

METRICS = ("prometheus", "web")


@pytest.fixture(params=[*METRICS, "webhook", "release-window", "approval"])
def sample(request, sandbox, http_server):
    """A sample's path and its example, with this test's servers in it."""
    name = request.param
    http_server.reply("*", body={"checks": [{"name": "errors", "rate": 0.01}]})
    page = "metric-providers.md" if name in METRICS else "sample-plugins.md"
    (example,) = examples(page, title=name)
    example = example.replace("http://prometheus.monitoring:9090", sandbox.prometheus)
    config = yaml.safe_load(example.replace("http://checks.example", http_server.url))
    assert config.get("url", config.get("address", http_server.url)).startswith("http://127.0.0.1:")
    return go_plugin(name) if name == "approval" else PLUGINS / name, config


def test_the_example_works(sample, sandbox):
    program, config = sample
    with PluginProcess(program, env={"KUBECONFIG": str(sandbox.cluster.kubeconfig)}) as plugin:
        service = "MetricPlugin" if program.name in METRICS else "StepPlugin"
        assert plugin.call(f"{service}/Validate", config_json=config) == {}
        if program.name in METRICS:
            assert plugin.measure(config).keys() & {"numbers", "json"}
        else:
            assert plugin.step(config)["phase"] in ("SUCCESSFUL", "RUNNING")


def test_the_sample_conforms(sample, sluice):
    program, config = sample
    assert sluice("plugin", "check", program, "--config", json.dumps(config)).returncode == 0
