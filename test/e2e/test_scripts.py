"""The download path of scripts/setup, on a loopback mirror, and the check of includes."""

import hashlib
import io
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from support import CHECKOUT, Reply

PROGRAMS = ["helm", "kube-apiserver", "kube-controller-manager", "kubectl", "kustomize"]
# All that setup finds on PATH: no Kubernetes and no conda.
BASICS = "bash chmod dirname flock mkdir"


def program(name):
    return f"#!/bin/sh\necho {name}\n".encode()


def archive(member, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        info = tarfile.TarInfo(member)
        info.size = len(content)
        tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class Mirror:
    """Serves any version of each program, laid out as its makers do."""

    def __init__(self):
        self.tampered = None
        self.last = None  # setup asks for a file, and then for its checksum

    def __call__(self, request):
        name = request.path.rpartition("/")[2]
        if "sha256" in name or name == "checksums.txt":
            return Reply(body=self.checksums(name))
        if helm := re.fullmatch(r"helm-v.*-(linux-\w+)\.tar\.gz", name):
            content = archive(f"{helm[1]}/helm", program("helm"))
        elif name.startswith("kustomize_v"):
            content = archive("kustomize", program("kustomize"))
        else:
            content = program(name)
        self.last = (hashlib.sha256(content).hexdigest(), name)
        return Reply(body=content + b"!" if name.startswith(str(self.tampered)) else content)

    def checksums(self, name):
        digest, file = self.last
        return {
            f"{file}.sha256": digest,
            f"{file}.sha256sum": f"{digest}  {file}\n",
            "checksums.txt": f"{'0' * 64}  kustomize_darwin.tar.gz\n{digest}  {file}\n",
        }[name]


@pytest.fixture
def mirror(http_server):
    http_server.route("*", mirror := Mirror())
    return mirror


@pytest.fixture
def setup(tmp_path, http_server):
    (tmp_path / "path").mkdir()
    for name in BASICS.split():
        (tmp_path / "path" / name).symlink_to(shutil.which(name))
    (tmp_path / "path/python3").symlink_to(sys.executable)
    env = {
        "PATH": str(tmp_path / "path"),
        "SLUICE_CACHE": str(tmp_path / "cache"),
        **{f"SLUICE_{x}_MIRROR": http_server.url for x in ("KUBERNETES", "HELM", "KUSTOMIZE")},
    }
    return lambda **more: subprocess.run(
        [CHECKOUT / "scripts/setup", "kubernetes"],
        env=env | more,
        capture_output=True,
        text=True,
        check=False,
    )


def installed(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache/bin").iterdir())


def test_setup_downloads_each_program_once(setup, mirror, http_server, tmp_path):
    done = setup()
    assert done.returncode == 0, done.stderr
    assert installed(tmp_path) == PROGRAMS
    for name in PROGRAMS:
        assert subprocess.check_output([tmp_path / "cache/bin" / name], text=True) == f"{name}\n"

    http_server.requests.clear()
    assert setup().stderr == ""
    assert http_server.requests == []


def test_setup_takes_what_kubebuilder_assets_has(setup, mirror, tmp_path):
    for name in ("kube-apiserver", "kubectl"):
        (tmp_path / name).touch(mode=0o755)
    assert setup(KUBEBUILDER_ASSETS=str(tmp_path)).returncode == 0
    assert installed(tmp_path) == ["helm", "kube-controller-manager", "kustomize"]


def test_setup_downloads_only_what_conda_does_not_provide(setup, mirror, http_server, tmp_path):
    conda = tmp_path / "path/conda"
    conda.write_text('#!/bin/sh\nmkdir -p "$4/bin"; cd "$4/bin"; : >helm; chmod +x helm\n')
    conda.chmod(0o755)
    assert setup().returncode == 0
    assert installed(tmp_path) == PROGRAMS
    assert all(path.exists() for path in (tmp_path / "cache/bin").iterdir())
    assert not any("helm" in request.path for request in http_server.requests)


@pytest.mark.parametrize("name", ["kubectl", "helm", "kustomize"])
def test_setup_refuses_a_wrong_checksum(setup, mirror, tmp_path, name):
    mirror.tampered = name
    done = setup()
    assert done.returncode == 1
    assert re.match(rf"sandbox: wrong checksum for \S+/{name}", done.stderr.splitlines()[-1])
    assert name not in installed(tmp_path)
    assert sorted(path.name for path in (tmp_path / "cache").iterdir()) == ["bin", "lock"]


def test_setup_names_a_download_that_fails(setup, http_server, tmp_path):
    done = setup()
    assert done.returncode == 1
    assert "kube-apiserver is not installed, and cannot be fetched" in done.stderr
    assert "neither micromamba nor conda" in done.stderr
    assert re.search(f"cannot download {http_server.url}/.*404.*SLUICE_KUBERNETES_M", done.stderr)
    assert installed(tmp_path) == []


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("controller/engine/a.c", "plan/rollout/rollout.h", True),
        ("controller/base/a.c", "pass/pass.h", False),
        ("controller/plan/rollout/a.c", "plan/step/step.h", True),
        ("controller/plan/rollout/a.c", "plan/analysis/analysis.h", False),
        ("controller/plan/rollout/a.c", "io/http.h", False),
        ("controller/plan/rollout/a.c", "../../io/http.h", False),
        ("sample-plugins/web/a.c", "io/http.h", True),
        ("sample-plugins/web/a.c", "kube/client.h", False),
        ("plugin-sdk/c/a.c", "base/error.h", False),
    ],
)
def test_includes_must_point_down(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include <stdio.h>\n#include "{header}"\n')
    argv = [sys.executable, CHECKOUT / "scripts/check_includes.py", source]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.startswith(f"{source}:2: ")) == (not allowed, not allowed)


PING = "void ping(void)\n{\n    pong();\n}\n"


@pytest.mark.parametrize(
    ("first", "second", "suffix", "words"),
    [
        (
            "typedef struct a {\n    int b;\n} twin;\n",
            "typedef int twin;\n",
            "h",
            "twin is defined",
        ),
        ("enum { ONE, TWIN = 2 };\n", "typedef enum {\n    TWIN,\n} b;\n", "h", "TWIN is defined"),
        ("typedef struct a a;\n", "typedef struct a {\n    int b;\n} a;\n", "h", ""),
        (PING, "void pong(void)\n{\n    ping();\n}\n", "c", "in a cycle"),
        (PING, "void pong(void)\n{\n    /* ping(); */\n}\n", "c", ""),
    ],
)
def test_lint_finds_a_name_defined_twice_and_a_cycle_of_calls(
    tmp_path, first, second, suffix, words
):
    (tmp_path / "plan").mkdir()
    (tmp_path / f"plan/first.{suffix}").write_text(first)
    (tmp_path / f"plan/second.{suffix}").write_text(second)
    command = [sys.executable, CHECKOUT / "scripts/check_structure.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(words)
    assert words in done.stdout
