"""Plugins that come from a real registry."""

import hashlib
import io
import json
import platform
import tarfile
from urllib.parse import urlsplit

import pytest

from support import Reply, secret, wait_for
from support.api_proxy import ApiProxy
from support.artifacts import Repository
from support.registries import PASSWORD, USER, Ghcr, start_registry
from support.releases import CANARIES, release, wait_for_message, wait_until_released
from support.signing import CosignKey, key_secret
from support.tls import Authority
from support.unruly import Unruly

CPU = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


def tar(files, mode="w"):
    """`files` has each name's content and permissions."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=mode) as writer:
        for name, (content, permissions) in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), permissions
            writer.addfile(member, io.BytesIO(content))
    return archive.getvalue()


@pytest.fixture
def repository(sandbox, namespace):
    return Repository(sandbox.registry, f"{namespace}/check")


@pytest.fixture
def program(tmp_path):
    """program(label) is a plugin that answers with that label."""
    return lambda label: Unruly(tmp_path).script("--label", label)


@pytest.fixture
def start(controller, tmp_path):
    def start(**entries):
        listed = [
            {"name": name, **(keys if isinstance(keys, dict) else {"location": keys})}
            for name, keys in entries.items()
        ]
        config = {"stepPlugins": listed, "pluginDefaults": {"errorBackoff": "300ms"}}
        controller.start(*CANARIES, "--cache-dir", tmp_path / "cache", config=config)

    return start


def step(name):
    return {"plugin": {"name": name}}


def repository_secret(url, **keys):
    made = secret("registry", url=url, **keys)
    made["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "repo-creds"}
    return made


def test_each_shape_of_artifact(start, kube, repository, program):
    repository.push("v1", program("tag"))
    repository.push("tar", tar({"p": (program("tar"), 0o644)}))
    files = {"LICENSE": (b"text", 0o644), "bin/p": (program("tgz"), 0o755)}
    repository.push("tgz", tar({**files, "bin/._p": (b"attributes", 0o755)}, "w:gz"))
    ours, other = repository.push("a", program("index")), repository.push("b", program("other"))
    index = repository.index("all", mips=other, **{CPU: ours})
    references = {"tag": "v1", "tar": "tar", "tgz": "tgz", "index": index["digest"]}
    start(**{name: repository.location(each) for name, each in references.items()})
    release(kube, *map(step, references))
    assert [each["message"] for each in wait_until_released(kube)] == list(references)


def test_mistakes_are_named(start, sluice, kube, repository, program):
    good = repository.push("v1", program("v1"))
    repository.index("foreign", mips=good)
    repository.push("two", tar({"a": (b"1", 0o755), "b": (b"2", 0o755)}))
    repository.push("cut", tar({"p": (bytes(range(256)) * 999, 0o755)}, "w:gz")[:-200])
    wanted = {
        "absent": "tag absent: not found",
        "foreign": f"nothing for linux/{CPU}, but only: linux/mips",
        "two": "has 2 files, of which 2 are executable",
        "cut": "the archive is damaged",
    }
    pinned = {"location": repository.location("v1"), "sha256": "a" * 64}
    start(pinned=pinned, **{tag: repository.location(tag) for tag in wanted})

    def errors():
        done = sluice("plugin", "list", "-n", kube.namespace, "-o", "json", check=False)
        rows = {row["name"]: row.get("lastError", "") for row in json.loads(done.stdout or "[]")}
        for name, words in {**wanted, "pinned": "wrong checksum"}.items():
            assert words in rows[name]
        return True

    wait_for(errors)


def test_a_login_and_a_private_authority(
    start, sandbox, controller, kube, repository, program, tmp_path
):
    authority = Authority(tmp_path)
    host = start_registry(sandbox, authority)
    start(p=repository.location(repository.push("v1", program("v1"))["digest"], host))
    release(kube, step("p"))
    wait_for_message(kube, "cannot pull it", "add that as ca.crt")

    login = {"ca.crt": authority.ca.read_text(), "username": USER}
    kube.apply(repository_secret(f"oci://{host}", password="not-the-word", **login))
    wait_for_message(kube, "refused with HTTP 401")
    kube.apply(repository_secret(f"oci://{host}", password=PASSWORD, **login))
    assert wait_until_released(kube)[0]["message"] == "v1"
    assert PASSWORD not in controller.log()
    assert "not-the-word" not in controller.log()


def test_a_digest_is_verified_and_pulled_once(
    start, controller, kube, repository, program, http_server
):
    front = Ghcr(http_server, repository.host)
    host = urlsplit(http_server.url).netloc
    layer = tar({"p": (program("v1"), 0o755)}, "w:gz")
    index = repository.index("all", **{CPU: repository.push("v1", layer)})
    front.fault = lambda request: "/blobs/" in request.path and Reply(200, program("tampered"))
    kube.apply(repository_secret(f"oci://{host}", username=USER, password=PASSWORD))
    start(p=repository.location(index["digest"], host))
    release(kube, step("p"))
    wait_for_message(kube, "has another digest")
    front.fault = None
    assert wait_until_released(kube)[0]["message"] == "v1"

    requests = len(http_server.requests)
    controller.restart()
    release(kube, step("p"), names=["again"])
    assert wait_until_released(kube, "again")[0]["message"] == "v1"
    assert len(http_server.requests) == requests


def test_a_plugin_is_held_to_its_registry_s_key(
    start, controller, kube, repository, program, tmp_path
):
    ours, theirs = CosignKey(tmp_path / "ours"), CosignKey(tmp_path / "theirs")
    code = program("v1")
    index = repository.index("all", **{CPU: repository.push("v1", code)})
    reference = f"{repository.host}/{repository.path}@{index['digest']}"
    start(p={"location": repository.location("all"), "sha256": hashlib.sha256(code).hexdigest()})
    release(kube, step("p"))
    wait_until_released(kube)

    kube.apply(key_secret(repository.host, ours))
    controller.restart()
    release(kube, step("p"), names=["again"])
    wait_for_message(kube, "cannot pull it", "it has no signature", name="again")
    theirs.sign(reference)
    wait_for_message(kube, "its signature is by another key", name="again")
    ours.sign(reference)
    assert wait_until_released(kube, "again")[0]["message"] == "v1"


def test_a_program_that_was_pulled_before_the_key_came_is_not_started(
    start, controller, kube, repository, program, tmp_path
):
    key = CosignKey(tmp_path / "ours")
    digest = repository.push("v1", program("v1"))["digest"]
    start(p={"location": repository.location(digest), "idleTimeout": "1s"})
    release(kube, step("p"))
    wait_until_released(kube)
    wait_for(lambda: "without a call" in controller.log())

    kube.apply(key_secret(repository.host, key))
    wait_for(lambda: "it has no signature" in controller.log())
    release(kube, step("p"), names=["again"])
    wait_for_message(kube, "it has no signature", name="again")
    key.sign(f"{repository.host}/{repository.path}@{digest}")
    assert wait_until_released(kube, "again")[0]["message"] == "v1"


@pytest.fixture
def idle(start, controller, kube, repository, program):
    """The unsigned plugin "p" has answered, and its process has ended since."""
    repository.push("v1", program("v1"))
    start(p={"location": repository.location("v1"), "idleTimeout": "1s"})
    release(kube, step("p"))
    wait_until_released(kube)
    wait_for(lambda: "without a call" in controller.log())


@pytest.mark.usefixtures("idle")
def test_the_version_before_a_failing_upgrade_is_held_to_a_new_key(
    controller, kube, repository, tmp_path
):
    entry = {"name": "p", "location": f"{repository.location('v1')}-absent"}
    kube.patch("ConfigMap", "sluice-config", {"data": {"stepPlugins": json.dumps([entry])}})
    wait_for(lambda: "the old version serves until" in controller.log())
    kube.apply(key_secret(repository.host, CosignKey(tmp_path / "ours")))
    wait_for(lambda: "the old version cannot be started again" in controller.log())
    release(kube, step("p"), names=["again"])
    wait_for_message(kube, "v1-absent: not found", name="again")
    assert controller.log().count("started as process") == 1


@pytest.mark.usefixtures("idle")
def test_a_misspelt_key_stops_a_program_that_was_pulled(controller, kube, repository):
    kube.apply(repository_secret(repository.host, cosignPublickey="key"))
    wait_for(lambda: "cannot pull it: cosignPublickey of Secret registry" in controller.log())
    release(kube, step("p"), names=["again"])
    wait_for_message(kube, "is not known", name="again")
    assert controller.log().count("started as process") == 1


@pytest.mark.parametrize("status", [500, 401, 404])
def test_secrets_that_cannot_be_listed_are_not_taken_for_no_key(
    start, sandbox, controller, kube, repository, program, status
):
    repository.push("v1", program("v1"))
    with ApiProxy(sandbox.cluster, controller) as proxy:
        proxy.fail_reads(f"/api/v1/namespaces/{kube.namespace}/secrets", status)
        start(p=repository.location("v1"))
        release(kube, step("p"))
        wait_for_message(kube, "the Secrets that may hold its key cannot be listed")
        proxy.fail_reads(None)
        assert wait_until_released(kube)[0]["message"] == "v1"
        controller.stop()
