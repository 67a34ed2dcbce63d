"""The harness as pip installs it, and how it fetches the tools that a machine lacks."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from sluice_sandbox import run
from support import BUILD, CHECKOUT, examples
from support.installed import outside_the_checkout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    env = outside_the_checkout()
    # Not the checkout: if that is shallow, pip's partial clone of it makes git fork for ever.
    repository = tmp_path_factory.mktemp("repository")
    git = ("git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}", "-C", CHECKOUT)
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run("git", "init", "--bare", repository)
    run(*git, "add", "test/sandbox")
    run(*git, *author, "commit", "--message=harness", env={"GIT_CONFIG_GLOBAL": os.devnull})
    url = f"git+file://{repository}#subdirectory=test/sandbox"
    subprocess.run([sys.executable, "-m", "venv", folder], env=env, check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", url], env=env, check=True)
    return folder


@pytest.fixture
def user(venv, tmp_path):
    """Runs a program of the venv in an empty folder, and returns its status and all its output."""

    def run_program(program, *args, **env):
        done = subprocess.run(
            [venv / "bin" / program, *args],
            cwd=tmp_path,
            env={**outside_the_checkout(), **{name: str(value) for name, value in env.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        print(done.stdout)
        return done.returncode, done.stdout

    return run_program


@pytest.fixture
def bare(tmp_path):
    """The environment of a machine that has no sluice, no tool and no way to get one."""
    (tmp_path / "path").mkdir()
    return {"PATH": tmp_path / "path", "SLUICE_CACHE": tmp_path / "cache", "KUBEBUILDER_ASSETS": ""}


def test_other_tests_are_not_disturbed(user, bare, tmp_path):
    other = tmp_path / "site/other-1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: other\nVersion: 1\n")
    (other / "entry_points.txt").write_text("[pytest11]\nother = other\n")
    (other / "../other.py").write_text("import pytest\n@pytest.fixture\ndef kube(): return 1\n")
    (tmp_path / "test_mine.py").write_text("""
import os, pytest

@pytest.fixture
def sandbox(): return "mine"

@pytest.fixture
def namespace(): return "mine"

def test_passes(kube, sandbox):
    assert (kube, sandbox) == (1, "mine")
    assert os.environ["PATH"].endswith("/path") and ":" not in os.environ["PATH"]

def test_fails(sandbox, namespace):
    assert False
""")
    status, output = user("pytest", "-Werror", PYTHONPATH=other.parent, **bare)
    assert (status, "1 failed, 1 passed in" in output) == (1, True)
    assert "objects and events" not in output
    assert not bare["SLUICE_CACHE"].exists()


def test_a_missing_sluice_or_tool_is_named(user, bare, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(kube): pass\n")
    assert "\nsluice is not on PATH: install it" in user("pytest", **bare)[1]
    assert f"there is no {tmp_path}/bin/sluice" in user("pytest", SLUICE_BUILD=tmp_path, **bare)[1]

    output = user("pytest", SLUICE_BUILD=BUILD, **bare)[1]
    assert "\netcd is not installed, and cannot be fetched:\n" in output
    assert "put etcd on PATH" in output
    assert "Traceback" not in output


def test_the_manuals_tests_pass_and_a_failure_shows_the_cluster(user, tmp_path):
    (tmp_path / "test_it.py").write_text(
        examples("sandbox.md", "python", "test_webhook.py")[0]
        + """

def test_fails(release, http_server):
    release.create(plugin_step("webhook", {"url": http_server.reply("/check", 403)}))
    release.start()
    release.wait_until_healthy()
"""
    )
    status, output = user("pytest", PATH=f"{BUILD}/bin:{os.environ['PATH']}")
    assert (status, "1 failed, 2 passed in" in output) == (1, True)
    shown = output.partition("objects and events")[2]
    for part in (
        "Rollout t3-fails/web:",
        "stepPluginStatuses:",
        "event web RolloutAborted",
        "# log of",
    ):
        assert part in shown


def test_the_manuals_test_with_real_traffic_passes(user, tmp_path):
    (tmp_path / "test_it.py").write_text(examples("sandbox.md", "python", "test_split.py")[0])
    status, output = user("pytest", PATH=f"{BUILD}/bin:{os.environ['PATH']}")
    assert (status, "1 passed in" in output) == (0, True), output


def test_the_command_starts_and_stops_a_sandbox(user):
    status, output = user("sluice-sandbox", "up", "--json", SLUICE_BUILD=BUILD)
    assert status == 0
    try:
        kubeconfig = json.loads(output)["kubeconfig"]
        assert "rollouts.argoproj.io" in run("kubectl", f"--kubeconfig={kubeconfig}", "get", "crds")
    finally:
        assert user("sluice-sandbox", "down") == (0, "")
    assert not os.path.exists(kubeconfig)


def test_a_system_package_is_unpacked_without_root_or_package_lists(user, bare, tmp_path):
    files = tmp_path / "files"
    (files / "usr/bin").mkdir(parents=True)
    (files / "usr/bin/etcd").touch(mode=0o755)
    (files / "DEBIAN").mkdir(mode=0o755)
    (files / "DEBIAN/control").write_text("Package: etcd-server\nVersion: 1\nArchitecture: all\n")
    run("dpkg-deb", "--build", files, tmp_path / "etcd.deb")
    apt = bare["PATH"] / "apt-get"
    apt.write_text(f"""#!/bin/sh
case $* in
-oDir::State::Lists=*update) ;;
-oDir::State::Lists=*download*etcd-server) cp {tmp_path}/etcd.deb . ;;
*) echo "E: Unable to locate package"; exit 100 ;;
esac
""")
    apt.chmod(0o755)
    for program in ("cp", "dpkg", "dpkg-deb", "tar"):
        (bare["PATH"] / program).symlink_to(shutil.which(program))

    assert user("sluice-sandbox", "fetch", "etcd", **bare) == (
        0,
        "sandbox: unpacking etcd-server\n",
    )
    assert os.listdir(tmp_path / "cache/bin") == ["etcd"]
    status, output = user("sluice-sandbox", "fetch", "prometheus", **bare)
    assert (status, "E: Unable to locate package" in output) == (1, True)
    assert user("sluice-sandbox", "fetch", "docker", **bare)[0] == 2
