"""Fixtures for the end-to-end tests. docs/sandbox.md shows how to run and write one.

Each test_*.py here is one ctest test, and gets one sandbox with Sluice's CRDs.

    sandbox      the Sandbox: .registry, .prometheus, .query(), .cluster (.kubectl(), .kubeconfig,
                 .stop_api_server(), .start_api_server(), .install_crds())
    namespace    a fresh namespace, which is also the controller's home. Name any other namespace
                 after it. When the test ends, every argoproj.io object in every cluster goes.
    kube         a client in that namespace: get, find, list, create, apply (dictionaries or YAML
                 text), patch, delete, watch, wait_for, events
    controller   not yet started: start(*flags, config=, env=), configure, stop, kill, restart,
                 log, requests, writes, metrics, url, pid. A sanitizer report or an unclean exit
                 fails the test. It runs under the shipped RBAC: see the markers below.
    controllers  controllers() makes one more, for standbys and for remote clusters
    sluice       sluice("promote", "rollout/web", check=False) runs the command in the namespace
    charts       charts.push("web", "1.0.0", {"cm.yaml": ...}, values={...}) packages and pushes
    remotes      remotes("east", "west") gives more clusters, with .kube, .cluster and .secret()
    http_server  a loopback server: .url, .reply(path, ...), .requests

A request of the controller's that RBAC denies fails the test. controller.allow() grants more.

    @pytest.mark.apply_role             adds the optional role, for deploying to the home cluster
    @pytest.mark.forbidden("secrets")   expects denials of these resources

`from support import ...` has wait_for, require, rollout, secret, examples (of the manual),
BUILD, CHECKOUT and SLUICE.
A test that fails prints the objects, the events and the controllers' logs.
"""

import itertools
import re
import subprocess

import pytest

from sluice_sandbox import SLUICE_CRDS, Sandbox, environment
from support import SLUICE, Charts, Client, Controller, HttpServer, Remote, identity
from support.controller import check_for_sanitizer_report, sanitizer_options

_namespace_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox([SLUICE_CRDS]) as started:
        yield started


@pytest.fixture
def namespace(sandbox, request):
    words = re.sub(r"[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))
    name = f"t{next(_namespace_numbers)}-{words[:24]}".rstrip("-")
    Client(sandbox.cluster).create_namespace(name)
    yield name
    for cluster in sandbox.clusters.values():
        cluster.start_api_server()
        Client(cluster).remove_argo_objects()


@pytest.fixture
def kube(sandbox, namespace):
    return Client(sandbox.cluster, namespace)


@pytest.fixture
def controllers(sandbox, namespace, request):
    made = []
    apply_role = request.node.get_closest_marker("apply_role") is not None
    expected = [name for mark in request.node.iter_markers("forbidden") for name in mark.args]

    def make(cluster=sandbox.cluster):
        name = f"{namespace}-sluice-{len(made)}"
        made.append(Controller(sandbox, cluster, namespace, name, apply_role))
        return made[-1]

    make.made = made
    yield make
    try:
        for each in made:
            each.stop()
    finally:
        for each in made:
            each.kill()
    for cluster in sandbox.clusters.values() if made else []:
        identity.check_nothing_denied(cluster, namespace, expected)


@pytest.fixture
def controller(controllers):
    return controllers()


@pytest.fixture
def sluice(sandbox, namespace, tmp_path):
    cluster = sandbox.cluster
    kubeconfig = cluster.write_kubeconfig(tmp_path / "sluice.kubeconfig", cluster.token, namespace)
    defaults = {**environment(), **sanitizer_options(), "KUBECONFIG": str(kubeconfig)}

    def run(*args, check=True, env=None, timeout=120, **options):
        done = subprocess.run(
            [SLUICE, *args],
            env={**defaults, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
            **options,
        )
        check_for_sanitizer_report(done.stderr)
        assert not check or done.returncode == 0, f"{done.args}:\n{done.stdout}{done.stderr}"
        return done

    return run


@pytest.fixture
def charts(sandbox, namespace, tmp_path):
    return Charts(sandbox, namespace, tmp_path / "charts")


@pytest.fixture
def remotes(sandbox, namespace):
    return lambda *names: [Remote(cluster, namespace) for cluster in sandbox.add_clusters(*names)]


@pytest.fixture
def http_server():
    with HttpServer() as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    fixtures = getattr(item, "funcargs", None) or {}
    if report.failed and call.when == "call" and "namespace" in fixtures:
        for name, cluster in fixtures["sandbox"].clusters.items():
            report.sections.append((f"cluster {name}", Client(cluster).dump(fixtures["namespace"])))
        for each in fixtures["controllers"].made if "controllers" in fixtures else []:
            report.sections.append((f"log of {each.name}", each.log_tail()))
    return report
