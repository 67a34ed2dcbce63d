"""`sluice plugin init`, for someone who has the installed package and no checkout."""

import os
import re
import shutil
import subprocess

import pytest

from support import BUILD, CHECKOUT, SLUICE, require
from support.installed import install, outside_the_checkout

LANGUAGES = {"c": "cc", "python": "python3", "go": "go", "shell": "jq"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed") / "my-plugin tools")


def init(folder, *args, program=SLUICE):
    return subprocess.run(
        [program, "plugin", "init", *args], cwd=folder, capture_output=True, text=True, check=False
    )


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_commands_of_the_readme_pass(prefix, tmp_path, language):
    require(LANGUAGES[language])
    folder = tmp_path / "my work/change-ticket"
    folder.mkdir(parents=True)
    done = init(folder, "--lang", language, program=prefix / "bin/sluice")
    assert done.returncode == 0, done.stderr
    written = "".join(contents(folder).values()).replace(str(prefix), "")
    assert not re.findall(f"my-plugin|@[A-Z]+@|{CHECKOUT}|{BUILD}", written)

    blocks = re.findall(r"^```sh\n(.*?)^```$", (folder / "README.md").read_text(), re.M | re.S)
    done = subprocess.run(
        ["sh", "-exc", "".join(blocks)],
        cwd=folder,
        env={**outside_the_checkout(), "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    print(done.stdout)
    assert done.returncode == 0
    assert re.search(r"^test_e2e\.py \.{5} ", done.stdout, re.M)
    assert "warning" not in done.stdout


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_build_tree_has_the_sdks_too(tmp_path, language):
    assert init(tmp_path, "--lang", language, "team/lock/").returncode == 0
    assert (tmp_path / "team/lock/README.md").read_text().startswith("# lock\n")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "plugin.sh").write_text("mine")
    (tmp_path / "test_e2e.py").symlink_to("elsewhere")
    done = init(tmp_path, "--lang=shell")
    assert done.returncode == 1
    assert "has test_e2e.py, plugin.sh already" in done.stderr
    assert contents(tmp_path) == {"plugin.sh": "mine"}

    done = init(tmp_path, "--lang=shell", "plugin.sh")
    assert (done.returncode, "Not a directory" in done.stderr) == (1, True)
    assert contents(tmp_path) == {"plugin.sh": "mine"}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["lock"], "--lang must be c, python, go or shell"),
        (["--lang=rust", "lock"], "--lang must be c, python, go or shell"),
        (["--lang=c", ""], "name is empty"),
        (["--lang=c", "my lock"], '"my lock" cannot name a plugin'),
        (["--lang=c", ".lock"], "add --name"),
        (["--lang=c", "x" * 64], "up to 63"),
        (["--lang=c", "--name", 'a"b', "lock"], "cannot name a plugin"),
        (["--lang=c", "--name", "lock\n"], "cannot name a plugin"),
        (["--lang=c", "--name="], "cannot name a plugin"),
    ],
)
def test_misuse_is_refused(tmp_path, args, words):
    done = init(tmp_path, *args)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert os.listdir(tmp_path) == []


def test_a_folder_may_have_another_name_than_its_plugin(tmp_path):
    assert init(tmp_path, "--lang=go", "--name=lock", "my lock").returncode == 0
    assert 'Type:          "lock"' in (tmp_path / "my lock/main.go").read_text()


@pytest.mark.parametrize(
    ("prefix", "words"), [("bare", "sdk/go/go.mod: install the whole"), ("a$b", "cannot name")]
)
def test_an_installation_that_will_not_do_is_named(tmp_path, prefix, words):
    (tmp_path / prefix / "bin").mkdir(parents=True)
    program = shutil.copy(SLUICE, tmp_path / prefix / "bin")
    done = init(tmp_path, "--lang=go", "lock", program=program)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "lock").exists()
