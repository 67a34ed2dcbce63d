"""`plugin check` leaves nothing behind, and `plugin run` calls as the controller does."""

import base64
import json
import re
import signal
import subprocess

import pytest

from sluice_sandbox.testing.command import Command
from support import CHECKOUT, SLUICE, wait_for

JOB = CHECKOUT / "test/e2e/programs/job_plugin.py"
TOKEN = {"secretKeyRef": {"name": "db", "key": "token"}}
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}


@pytest.fixture
def jobs(tmp_path):
    (tmp_path / "jobs").mkdir()
    return tmp_path / "jobs"


@pytest.fixture
def plugin(jobs, tmp_path):
    """Runs a command on the job plugin, with no cluster at hand."""

    def run(command, *args, kind="step", **config):
        config = json.dumps({"folder": str(jobs), **config})
        sluice = Command(SLUICE, tmp_path / "no-kubeconfig")
        return sluice("plugin", command, JOB, "--kind", kind, "-c", config, *args, check=False)

    return run


def rows(done, mark):
    return dict(re.findall(rf"^{mark} +(.+?)  +(.*)$", done.stdout, re.M))


def calls(done):
    return re.findall(r"^> StepPlugin/(.*)", done.stdout, re.M)


def shown(done, field):
    return [json.loads(text) for text in re.findall(rf"^    {field}: (.*)", done.stdout, re.M)]


# plugin check


@pytest.mark.parametrize(
    ("kind", "config"),
    [("step", {}), ("step", {"do": "pass", "polls": 4}), ("metric", {})],
)
def test_check_stops_what_it_starts(plugin, jobs, kind, config):
    done = plugin("check", "--strict", kind=kind, **config)
    assert not list(jobs.iterdir())
    assert done.returncode == 0, done.stdout
    assert rows(done, "ok")[f"{kind}: clean-up"].startswith("sent ")


def test_check_stops_the_second_job_of_a_repeated_run(plugin, jobs):
    done = plugin("check", do="start-twice")
    assert rows(done, "ok")["step: clean-up"] == "sent 11 Terminate and 11 Abort"


@pytest.mark.parametrize("do", ["crash", "hang"])
def test_check_stops_a_run_that_got_no_reply(plugin, jobs, do):
    done = plugin("check", "--timeout=8s", do=do)
    assert list(rows(done, "FAIL")) == ["step: run"]
    assert rows(done, "ok")["step: clean-up"] == "sent 1 Terminate and 1 Abort"
    assert not list(jobs.iterdir())


def test_an_interrupted_check_stops_what_it_started(jobs):
    config = json.dumps({"folder": str(jobs), "do": "hang", "polls": 2})
    command = [SLUICE, "plugin", "check", JOB, "--kind=step", "-c", config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: list(jobs.iterdir()))
        process.send_signal(signal.SIGINT)
        assert "the check was interrupted" in process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert not list(jobs.iterdir())


@pytest.mark.parametrize(
    ("config", "check", "words"),
    [
        ({"do": "throw"}, "step: outcome", "every Run ended in an error"),
        ({"do": "refuse"}, "step: outcome", "every Run ended in an error"),
        ({"pols": 1}, "step: validate", "config.pols: no such option (did you mean polls?)"),
        ({"do": "count", "polls": 1}, "step: pending values", "with a placeholder for polls: "),
    ],
)
def test_strict_fails_what_is_otherwise_a_warning(plugin, config, check, words):
    lax, strict = plugin("check", **config), plugin("check", "--strict", **config)
    assert (lax.returncode, strict.returncode) == (0, 1)
    assert list(rows(lax, "warn")) == list(rows(strict, "FAIL")) == [check]
    assert words in rows(strict, "FAIL")[check]


def test_check_says_what_it_could_not_stop(plugin):
    warning = rows(plugin("check", do="cling"), "warn")["step: clean-up"]
    assert "10 of 10 runs, whose work may be left behind: ERROR: cannot stop" in warning

    endless = plugin("check", "--cleanup-timeout=100ms", polls=10**9)
    assert "still RUNNING after 100ms" in rows(endless, "warn")["step: abort"]


# plugin run


def test_run_validates_first(plugin, jobs):
    done = plugin("run", tokn=TOKEN)
    assert (done.returncode, calls(done)) == (1, ["Validate"])
    assert "config.tokn: no such option (did you mean token?)" in done.stderr
    assert not list(jobs.iterdir())


@pytest.mark.parametrize(
    ("args", "do", "code", "expected"),
    [
        (["--abort"], "pass", 0, ["Run", "Abort", "Abort", "Abort"]),
        (["--max-calls=2"], "", 1, ["Run", "Run", "Terminate", "Terminate", "Terminate"]),
        ([], "crash", 1, ["Run", "Terminate", "Terminate", "Terminate"]),
    ],
)
def test_run_follows_a_clean_up_to_its_end(plugin, jobs, args, do, code, expected):
    done = plugin("run", *args, do=do, polls=3)
    assert (done.returncode, calls(done)) == (code, ["Validate", *expected])
    assert not list(jobs.iterdir())


def test_run_gives_up_a_clean_up_in_time(plugin):
    done = plugin("run", "--abort", "--cleanup-timeout=100ms", do="pass", polls=10**9)
    assert done.returncode == 1
    assert "sluice: the abort was still RUNNING: undoing\n" in done.stderr

    done = plugin("run", "--max-calls=1", do="cling")
    assert calls(done).count("Terminate") == 3
    assert "sluice: the termination ended as ERROR: cannot stop\n" in done.stderr


def test_run_ends_at_fatal(plugin):
    done = plugin("run", do="refuse")
    assert (done.returncode, calls(done)) == (1, ["Validate", "Run", "Terminate"])
    assert done.stderr == "sluice: the step ended as FATAL: no such database\n"


def test_run_fills_in_a_secret_and_shows_it_nowhere(plugin, jobs, tmp_path):
    manifests = tmp_path / "secrets.yaml"
    manifests.write_bytes(
        "\ufeff# for a test\r\n---\r\nkind: ConfigMap\r\nmetadata: {name: db}\r\n---\r\n"
        "kind: Secret\r\nmetadata: {name: db}\r\nstringData: {token: hunter2-x}\r\n---\r\n".encode()
    )
    passed = plugin("run", "--secrets", manifests, do="pass", token=TOKEN)
    assert [job.read_text() for job in jobs.iterdir()] == ["hunter2-x"]
    assert [config["token"] for config in shown(passed, "config_json")][1:] == ["*****"]
    assert shown(passed, "pending") == [["token"]]
    assert shown(passed, "log") == ["started with *****"]
    assert shown(passed, "outputs") == [{"job": next(jobs.iterdir()).name}]

    # The plugin fails its Abort unless the state that held the value comes back whole.
    aborted = plugin("run", "--secrets", manifests, "--abort", do="pass", token=TOKEN, polls=2)
    assert (passed.returncode, aborted.returncode) == (0, 0), aborted.stderr
    assert "hunter2" not in passed.stdout + passed.stderr + aborted.stdout + aborted.stderr


def test_run_reads_a_secret_from_the_cluster_at_hand(sluice, kube, namespace, jobs):
    config = json.dumps({"folder": str(jobs), "do": "pass", "token": TOKEN})
    command = ("plugin", "run", JOB, "-c", config, "-n", namespace)
    assert f"Secret {namespace}/db does not exist" in sluice(*command, check=False).stderr

    kube.apply({**SECRET, "data": {"token": base64.b64encode(b"from-the-cluster").decode()}})
    done = sluice(*command)
    assert [job.read_text() for job in jobs.iterdir()] == ["from-the-cluster"]
    assert "from-the-cluster" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        (None, "cannot read Secret shop/db: give it with --secrets FILE"),
        (SECRET, 'Secret shop/db has no key "token"'),
        ({**SECRET, "metadata": {"name": "db", "namespace": "other"}}, "in no file of --secrets"),
    ],
)
def test_run_starts_nothing_without_its_secret(plugin, tmp_path, secret, words):
    (tmp_path / "s.json").write_text(json.dumps({"kind": "List", "items": [secret]}))
    args = ["--secrets", tmp_path / "s.json"] if secret else []
    done = plugin("run", "-n", "shop", *args, token=TOKEN)
    assert (done.returncode, calls(done)) == (1, ["Validate"])
    assert words in done.stderr


def test_run_takes_outputs_from_a_flag(plugin):
    config = {"do": "pass", "note": ["ticket {{ outputs.id }}", "{{other}}"]}
    done = plugin("run", "--set-output", 'id=a="1"', **config)
    assert shown(done, "config_json")[1]["note"] == ['ticket a="1"', "{{other}}"]
    assert "config needs --set-output: {{outputs.id}}" in plugin("run", **config).stderr


def test_run_gives_a_gate_its_targets(plugin, tmp_path):
    target = "{application: eu, cluster: paris, newVersions: [1.2.0]}"
    done = plugin("run", "--wave=2", "--step=3", "--target", target, do="pass")
    assert shown(done, "targets") == [
        [
            {
                "application": "eu",
                "cluster": "paris",
                "stable_versions": [],
                "new_versions": ["1.2.0"],
            }
        ]
    ]
    assert "ApplicationSet default/example wave 2 gate 3: started" in done.stderr

    (tmp_path / "set.yaml").write_text("{kind: ApplicationSet, metadata: {name: shop}}")
    done = plugin("run", "--resource", tmp_path / "set.yaml", do="pass")
    assert [target["application"] for target in shown(done, "targets")[0]] == ["example"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--target", "eu"], "--target: must be a mapping, such as '{application: "),
        (["--target", "{application: eu, newVersion: [1.2.0]}"], "--target: newVersion: "),
        (["--target", "{application: eu, newVersions: [1.10]}"], "--target: newVersions[0]: "),
        (["--wave", "0"], "--wave must be 1 or more"),
        (["--set-output", "a.b=1"], "--set-output takes NAME=VALUE"),
        (["--secrets", "/dev/null"], "has no object of kind Secret"),
        (["--cleanup-timeout", "long"], "--cleanup-timeout: "),
    ],
)
def test_misuse(plugin, args, words):
    done = plugin("run", *args)
    assert done.returncode == 2
    assert words in done.stderr
