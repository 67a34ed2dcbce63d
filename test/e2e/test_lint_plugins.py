"""`sluice lint` asks plugins about their configs. It needs no cluster."""

import subprocess

import pytest
import yaml

from support import SLUICE, plugin_step, rollout
from support.unruly import write_program

URL = "http://127.0.0.1:1"
PICKY = b"""#!/bin/sh
touch "$0.ran"
grep -q '"tabel"' || exit 0
echo 'tabel: no such option'
exit 10
"""


@pytest.fixture
def lint(tmp_path):
    def run(*objects, flags=()):
        (tmp_path / "in.yaml").write_text(yaml.safe_dump_all(objects))
        command = [SLUICE, "lint", *flags, "in.yaml"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def template(provider):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AnalysisTemplate",
        "metadata": {"name": "errors"},
        "spec": {"args": [{"name": "host"}], "metrics": [{"name": "m", "provider": provider}]},
    }


def config_map(*entries):
    data = {"stepPlugins": yaml.safe_dump(list(entries))}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "sluice-config"},
        "data": data,
    }


def using(name, **config):
    return rollout("web", steps=[plugin_step(name, config)])


@pytest.mark.parametrize(
    ("manifest", "finding"),
    [
        (using("webhook", ulr=URL), "steps[0].plugin.config.ulr: "),
        (using("webhook", url={"secretKeyRef": {"name": "a"}}), "url.secretKeyRef: needs a name"),
        (using("webhook", url=URL + "/a b"), "write a space as %20"),
        (using("webhok", url=URL), "(did you mean webhook?)"),
        (using("webhook", url="{{outputs.url}}"), "no plugin step comes before it"),
        (template({"prometheus": {"address": URL, "qeury": "up"}}), "provider.prometheus.qeury: "),
        (template({"promethues": {}}), "(did you mean prometheus?)"),
    ],
)
def test_a_typo_is_a_fault(lint, manifest, finding):
    done = lint(manifest)
    assert done.returncode == 1
    assert finding in done.stdout


def test_a_name_that_extends_a_bundled_one_may_be_listed_elsewhere(lint):
    done = lint(using("webhook2", url=URL))
    assert (done.returncode, "(did you mean webhook?)" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    "payload", ["{{output.id}}", "{{outputs.id}", {"secretKeyref": {"name": "a", "key": "b"}}]
)
def test_a_misspelt_placeholder_is_a_warning(lint, payload):
    done = lint(using("webhook", url=URL, payload=payload))
    assert (done.returncode, ": is sent as it is; " in done.stdout) == (0, True)


def test_an_address_may_come_from_the_controllers_environment(lint):
    assert lint(template({"prometheus": {"query": "up"}})).returncode == 0


def test_a_finding_has_the_line_of_its_field(lint, tmp_path):
    done = lint(using("webhook", url=URL, timeuot="1s"))
    lines = (tmp_path / "in.yaml").read_text().splitlines()
    assert "timeuot" in lines[int(done.stdout.split(":")[1]) - 1]


def test_values_that_are_not_known_yet_pass(lint):
    done = lint(
        using("webhook", url={"secretKeyRef": {"name": "hook", "key": "url"}}),
        template({"prometheus": {"address": "{{args.host}}", "query": "up"}}),
        flags=["--strict"],
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "2 objects checked, 0 faults\n", "")


def test_the_config_map_decides_which_names_exist(lint):
    assert lint(using("acme/other")).returncode == 0
    done = lint(using("acme/other"), config_map({"name": "acme/migrate", "location": "file:///x"}))
    assert (done.returncode, "needs a plugin named acme/other" in done.stdout) == (1, True)


def test_another_plugin_runs_only_on_request(lint, tmp_path):
    location = f"script://{write_program(tmp_path / 'picky', PICKY)}"
    objects = using("webhook", tabel="x"), config_map({"name": "webhook", "location": location})
    assert lint(*objects).returncode == 0
    assert not (tmp_path / "picky.ran").exists()

    done = lint(*objects, flags=["--plugin", f"webhook={location}"])
    assert (done.returncode, "plugin.config.tabel: no such option" in done.stdout) == (1, True)


def test_a_plugin_that_was_asked_for_and_cannot_answer_is_a_fault(lint):
    done = lint(using("acme/migrate"), flags=["--plugin", "acme/migrate=no such file"])
    assert (done.returncode, "gave no answer" in done.stdout) == (1, True)
