"""`isolate`, `memory` and `envFrom`, and the confinement of renders."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import SLUICE, plugin_step, secret, wait_for
from support.applications import Manifests, application, config_map
from support.prying import LANDLOCK_ABI, PRYING, entry, needs_landlock, report, step
from support.releases import CANARIES
from support.tls import Authority, HttpsServer
from support.unruly import children_of, is_running, write_program

QUICK = {"errorBackoff": "300ms", "minRequeue": "50ms"}
# Makes landlock_create_ruleset() fail with ENOSYS, as an old kernel does, and runs its arguments.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
code = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 + 38), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0
assert prctl(22, 2, struct.pack("HP", len(code), ctypes.addressof(program))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/chart").write_text("cached")
    return tmp_path / "cache"


@pytest.fixture
def token(controller, tmp_path):
    """Moves the controller's token to a file that its kubeconfig names, laid out as in a pod."""
    config = json.loads(controller.kubeconfig.read_text())
    (tmp_path / "account/..data").mkdir(parents=True)
    token = tmp_path / "account/token"
    token.symlink_to("..data/token")
    token.write_text(config["users"][0]["user"]["token"])
    config["users"][0]["user"] = {"tokenFile": str(token)}
    (tmp_path / "other.key").write_text("the key of another context")
    config["users"].append({"name": "other", "user": {"client-key": str(tmp_path / "other.key")}})
    controller.kubeconfig.write_text(json.dumps(config))
    return token


@pytest.fixture
def start(controller, cache):
    def start(*entries, env=None, program=SLUICE, **defaults):
        config = {"stepPlugins": list(entries), "pluginDefaults": {**QUICK, **defaults}}
        controller.start(*CANARIES, "--cache-dir", cache, config=config, env=env, program=program)

    return start


def child_named(controller, name):
    pids = children_of(controller.pid)
    (pid,) = (each for each in pids if Path(f"/proc/{each}/comm").read_text().strip() == name)
    return pid


@needs_landlock
def test_an_isolated_plugin_gets_no_token_environment_or_cache(
    release, controller, start, token, cache, tmp_path
):
    env = {"PASSWORD": "hunter2", "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    env["ALL_PROXY"] = "http://user:hunter2@127.0.0.1:1"
    start(entry(isolate=True), entry("acme/free"), env={**env, "NO_PROXY": "*"})
    (free,) = report(release.named("first"), step("acme/free"))
    (its_socket,) = Path(free["folder"]).iterdir()
    own, janitor = f"/proc/{controller.pid}", child_named(controller, "sluice-janitor")
    attempts = {
        "token": ("read", token),
        "token's target": ("read", token.resolve()),
        "token by the controller's root": ("read", f"{own}/root{token}"),
        "kubeconfig": ("open", controller.kubeconfig),
        "another user's key": ("read", tmp_path / "other.key"),
        "cached file": ("read", cache / "chart"),
        "cache": ("list", cache),
        "environment": ("open", f"{own}/environ"),
        "memory": ("open", f"{own}/mem"),
        "log": ("open", f"{own}/fd/2"),
        "working folder": ("list", f"{own}/cwd"),
        "janitor's environment": ("open", f"/proc/{janitor}/environ"),
        "another plugin's environment": ("open", f"/proc/{free['pid']}/environ"),
        "another plugin's folder": ("list", free["folder"]),
        "a file that the controller might run": ("write", tmp_path / "helm"),
        **({"signal": ("signal", controller.pid)} if LANDLOCK_ABI >= 6 else {}),
        **({"another plugin's socket": ("connect", its_socket)} if LANDLOCK_ABI >= 9 else {}),
    }
    variables = {name: ("variable", name) for name in (*env, "KUBECONFIG")}
    link = {"link": ("link", token.resolve())}

    isolated, control = report(
        release, step(attempts=attempts | variables | link), step("acme/free", attempts | variables)
    )
    assert isolated["found"] == dict.fromkeys(attempts | link, "denied") | dict.fromkeys(
        variables, "unset"
    )
    assert "denied" not in control["found"].values()
    assert control["found"]["PASSWORD"] == "hunter2"


@needs_landlock
def test_an_isolated_plugin_works_otherwise(release, start, http_server, cache, tmp_path):
    program = PRYING.read_bytes()
    location = http_server.reply("/plugin", body=program)
    (tmp_path / "policy").write_text("beside the cache")
    downloaded = entry(location=location, sha256=hashlib.sha256(program).hexdigest())
    authority = Authority(cache)  # in a hidden folder, as a CA beside a pod's token is
    start(downloaded, isolate=True, env={"TZ": "JST-9", "SSL_CERT_FILE": str(authority.ca)})
    attempts = {
        "names": ("resolve", "localhost"),
        "file": ("read", tmp_path / "policy"),
        "shell": ("shell", "cat <(date +%Z) $(mktemp) >/dev/stdout 2>/dev/null"),
        "temporary": ("temporary", "mine"),
        "lock": ("lock", ""),
    }
    with HttpsServer(authority) as server:
        attempts["network"] = ("get", server.reply("/ping", body="pong"))
        (status,) = report(release, step(attempts=attempts))
    assert status["found"] == {
        "network": "pong",
        "names": "127.0.0.1",
        "file": "beside the cache",
        "shell": "JST\n",
        "temporary": "mine",
        "lock": True,
    }


@needs_landlock
def test_a_typo_in_the_defaults_does_not_end_isolation_at_a_restart(release, controller, start):
    start(entry(), isolate=True, timeuot="5s")
    release.create(step(attempts={"kubeconfig": ("open", controller.kubeconfig)}))
    release.start()
    release.wait_for_message("the ConfigMap is invalid: pluginDefaults", "timeuot")
    assert children_of(controller.pid) == []

    controller.configure({"stepPlugins": [entry()], "pluginDefaults": {"isolate": True}})
    assert release.wait_for_step(0, "Successful")["status"]["found"] == {"kubeconfig": "denied"}


@needs_landlock
def test_a_library_that_env_names_is_loaded_only_in_isolation(release, controller, start, tmp_path):
    source = f"""#include <stdio.h>
    __attribute__((constructor)) static void report(void)
    {{
        FILE *kubeconfig = fopen("{controller.kubeconfig}", "r");
        fprintf(stderr, "library: %s\\n", kubeconfig ? "read" : "denied");
    }}"""
    library = tmp_path / "library.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=source.encode(), check=True)
    env = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    start(entry(isolate=True, env=env))
    report(release, step())
    assert "library: denied" in controller.log()
    assert "library: read" not in controller.log()


@needs_landlock
def test_a_ca_beside_the_token_outlasts_the_tokens_rotation(release, start, cache, tmp_path):
    authority, volume = Authority(tmp_path), cache / "account"

    def project(version):
        """The kubelet writes every file of the volume anew, in a new folder."""
        (volume / version).mkdir(parents=True)
        shutil.copy(authority.ca, volume / version / "ca.crt")
        (volume / version / "token").write_text("the token")
        (volume / "..new").symlink_to(version)
        (volume / "..new").replace(volume / "..data")

    project("..1")
    for name in ("ca.crt", "token"):
        (volume / name).symlink_to(f"..data/{name}")
    env = {
        "REQUESTS_CA_BUNDLE": f"{volume}/ca.crt",
        "SSL_CERT_DIR": f"/etc/ssl/certs:{volume}",
        "CURL_CA_BUNDLE": f"{volume}/token",
    }
    start(entry(isolate=True, env=env))
    lines = {
        "file": "cat $REQUESTS_CA_BUNDLE",
        "folder": "cat ${SSL_CERT_DIR#/etc/ssl/certs:}/*",
        "token": "cat $CURL_CA_BUNDLE",
    }
    reading = step(attempts={name: ("shell", f"{line} || true") for name, line in lines.items()})
    (before,) = report(release, reading)
    project("..2")
    shutil.rmtree(volume / "..1")
    (after,) = report(release.named("later"), reading)
    ca = authority.ca.read_text()
    assert after["pid"] == before["pid"]
    assert before["found"] == after["found"] == {"file": ca, "folder": ca, "token": ""}


@needs_landlock
def test_a_bundled_plugin_is_isolated_and_keeps_its_proxy(release, controller, start, http_server):
    http_server.reply("/proxied")
    proxy = f"http://user:password@{http_server.address}"
    start(env={"http_proxy": proxy, "no_proxy": "127.0.0.1", "PASSWORD": "hunter2"})
    url = http_server.url.replace("127.0.0.1", "localhost") + "/proxied"
    release.create(plugin_step("webhook", {"url": url}))
    release.start()
    release.wait_until_healthy()
    assert "Proxy-Authorization" in http_server.requests[0].headers
    process = Path(f"/proc/{child_named(controller, 'webhook')}")
    assert "hunter2" not in (process / "environ").read_text()
    assert "NoNewPrivs:\t1" in (process / "status").read_text()


def test_without_landlock_only_a_plugin_that_asks_for_it_is_refused(
    release, controller, start, sluice, namespace, http_server, tmp_path
):
    (tmp_path / "old.py").write_text(WITHOUT_LANDLOCK)
    wrapper = f'#!/bin/sh\nexec {sys.executable} {tmp_path}/old.py {SLUICE} "$@"\n'
    start(entry(isolate=True), program=write_program(tmp_path / "sluice", wrapper.encode()))
    listed = wait_for(
        lambda: sluice("plugin", "list", "--home-namespace", namespace, check=False).stdout
    )
    assert re.search(r"acme/prying .* Failing .* cannot be isolated", listed)

    hook = plugin_step("webhook", {"url": http_server.reply("/hook")})
    release.create(hook, step())
    release.start()
    release.wait_for_message("not started, since it cannot be isolated", "Linux 5.13")
    assert len(http_server.requests) == 1
    assert "renders and bundled plugins are not isolated" in controller.log()


HOLD = "import time; held = b'x' * (400 << 20); time.sleep(60)"


@pytest.mark.parametrize("how", ["do", "run"], ids=["itself", "in-a-child"])
def test_a_plugin_past_its_memory_is_stopped_and_no_other_step_notices(
    release, controller, start, tmp_path, how
):
    start(entry(memory="150Mi", errorBackoff="30s"), entry("acme/calm", timeout="2m"))
    began, done = tmp_path / "began", tmp_path / "done"
    wait = (
        f"import time\nPath('{began}').touch()\nwhile not Path('{done}').exists(): time.sleep(.05)"
    )
    calm = release.named("calm")
    calm.create(step("acme/calm", do=wait))
    calm.start()
    wait_for(began.exists)

    release.create(step(**{how: HOLD}))
    release.start()
    release.wait_for_message("was stopped at its memory limit of 150 MiB", "raise `memory`")
    done.touch()
    assert calm.wait_for_step(0, "Successful")["executions"] == 1
    assert 'sluice_plugin_restarts_total{plugin="acme/calm"}' not in controller.metrics()


def test_memory_counts_an_orphan_that_grows_between_calls(release, controller, start, tmp_path):
    start(entry(memory="150Mi"))
    go = tmp_path / "go"
    line = f'(until [ -e {go} ]; do sleep .1; done; exec {sys.executable} -c "{HOLD}") >&2 &'
    report(release, step(attempts={"orphan": ("shell", line)}))
    go.touch()
    wait_for(lambda: "was stopped at its memory limit of 150 MiB" in controller.log())


def test_memory_counts_neither_reserved_nor_shared_pages_twice(release, start, http_server):
    start(entry(), memory="250Mi")
    share = (
        "import mmap, os, time; reserved = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE)\n"
        "held = b'x' * (100 << 20); os.fork(); os.fork(); time.sleep(1)"
    )
    hook = plugin_step("webhook", {"url": http_server.reply("/hook")})
    release.create(step(run=share), hook)
    release.start()
    release.wait_until_healthy()
    assert [release.step(index)["executions"] for index in (0, 1)] == [1, 1]


def test_env_from_reaches_one_plugin_redacted_and_follows_its_secret(
    kube, release, controller, start
):
    start(entry(envFrom=[{"secretRef": {"name": "login"}}]), entry("acme/other"))
    show = {"token": ("variable", "TOKEN"), "reversed": ("shell", 'rev <<<"$TOKEN"')}
    release.create(step(attempts=show), step("acme/other", show))
    release.start()
    release.wait_for_message('envFrom: there is no Secret "login"')

    kube.apply(secret("login", TOKEN="first-value"))
    release.wait_until_healthy()
    first, other = (release.step(index)["status"] for index in (0, 1))
    assert first["found"]["reversed"] == "eulav-tsrif\n"
    assert first["found"]["token"].startswith("*****")
    assert other["found"]["token"] == "unset"

    kube.apply(secret("login", TOKEN="second-value"))
    wait_for(lambda: "its entry has changed" in controller.log().partition("found")[2])
    (second,) = report(release.named("later"), step(attempts=show))
    assert second["found"]["reversed"] == "eulav-dnoces\n"
    wait_for(lambda: not is_running(first["pid"]))

    kube.delete("Secret", "login")
    wait_for(lambda: not is_running(second["pid"]))
    assert "t-value" not in controller.log() + json.dumps(kube.list("Rollout"))
    assert "d-value" not in controller.log() + json.dumps(kube.list("Rollout"))


@needs_landlock
def test_a_script_has_the_same_limits(kube, release, start, token, cache, tmp_path):
    script = write_program(
        tmp_path / "script",
        f"""#!/bin/bash
[[ $1 == run ]] || exit 0
grep -q greedy && {sys.executable} -c "{HOLD}"
cat {token} {cache}/chart /proc/$PPID/environ 2>&1 | grep -c denied >$TMPDIR/count
echo "$(cat $TMPDIR/count) denied, ${{PASSWORD:-no password}}, $TOKEN, $(rev <<<$TOKEN)"
""".encode(),
    )
    kube.apply(secret("login", TOKEN="first-value"))
    keys = {"isolate": True, "memory": "100Mi", "envFrom": [{"secretRef": {"name": "login"}}]}
    start(entry(location=f"script://{script}", **keys), env={"PASSWORD": "hunter2"})
    release.create(step())
    release.start()
    status = release.wait_for_step(0, "Successful")
    assert status["message"] == "3 denied, no password, *****, eulav-tsrif"
    greedy = release.named("greedy")
    greedy.create(step())
    greedy.start()
    greedy.wait_for_message("was stopped at its memory limit of 100 MiB")


@needs_landlock
@pytest.mark.apply_role
@pytest.mark.parametrize("flags", [[], ["--no-render-isolation"]], ids=["confined", "turned-off"])
def test_a_render_cannot_read_the_token(
    kube, controller, token, cache, tmp_path, http_server, flags
):
    """Each tool is wrapped in what a hole in it would let a chart do. It then runs as usual."""
    (tmp_path / "bin").mkdir()
    for tool in ("helm", "kustomize"):
        wrapper = f"""#!/bin/sh
for file in {token} {controller.kubeconfig} {cache}/chart /proc/$PPID/environ; do
    cat $file >/dev/null 2>&1 && got=$got+$(basename $file)
done
{sys.executable} -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' \\
    "{http_server.reply(f"/{tool}")}?got=nothing$got$PASSWORD"
exec {shutil.which(tool)} "$@"
"""
        write_program(tmp_path / "bin" / tool, wrapper.encode())
    origin = Manifests(tmp_path)
    origin.publish(
        files={
            "kustomization.yaml": "helmCharts: [{name: web, releaseName: web}]",
            "charts/web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
            "charts/web/values.yaml": "{}",
            "charts/web/templates/map.yaml": config_map("rendered"),
        }
    )
    kube.apply(application("web", kube.namespace, origin.source()))
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PASSWORD": "+password"}
    controller.start("--controllers=application", "--cache-dir", cache, *flags, env=env)
    kube.wait_for("ConfigMap", "rendered")

    everything = f"nothing token {controller.kubeconfig.name} chart environ password"
    want = everything if flags else "nothing"
    seen = {(request.path, request.query["got"]) for request in http_server.requests}
    assert seen == {("/helm", want), ("/kustomize", want)}
