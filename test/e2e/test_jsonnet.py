"""Jsonnet files in a plain folder."""

import pytest

from support.applications import Manifests, application, condition, config_map, settled

pytestmark = pytest.mark.apply_role

LIBRARY = (
    "{map(name, data):: {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}, data: data}}"
)


@pytest.fixture
def repo(tmp_path):
    return Manifests(tmp_path)


def test_jsonnet_takes_variables_and_libraries(kube, controller, repo, namespace):
    files = {
        "vendor/k.libsonnet": LIBRARY,
        "web/motd.txt": "hello",
        "web/plain.yaml": config_map("plain"),
        "web/one.jsonnet": "(import 'k.libsonnet').map('one', {motd: importstr 'motd.txt'})",
        "web/two.jsonnet": """
            local k = import '../vendor/k.libsonnet';
            function(name, count) [
              k.map(name + i, {app: std.extVar('app'), next: '%d' % (std.extVar('n') + 1)})
              for i in std.range(1, count)
            ]
        """,
    }
    repo.publish(files=files)
    jsonnet = {
        "libs": ["vendor"],
        "extVars": [
            {"name": "app", "value": "$ARGOCD_APP_NAME"},
            {"name": "n", "value": "1 + 1", "code": True},
        ],
        "tlas": [{"name": "name", "value": "item"}, {"name": "count", "value": "2", "code": True}],
    }
    controller.start()
    kube.apply(application("shop", namespace, repo.source("web", directory={"jsonnet": jsonnet})))

    names = [each["name"] for each in settled(kube, "shop")["status"]["resources"]]
    assert sorted(names) == ["item1", "item2", "one", "plain"]
    assert kube.get("ConfigMap", "one")["data"] == {"motd": "hello"}
    assert kube.get("ConfigMap", "item2")["data"] == {"app": "shop", "next": "3"}


def test_jsonnet_is_confined_and_limited(kube, controller, repo, namespace, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    climb = "../" * 12 + str(tmp_path / "private.txt").lstrip("/")
    grow = "local twice(s, n) = if n == 0 then s else twice(s + s, n - 1); twice('x', 40)"
    spin = "local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(60)"
    cases = {
        "absolute": (f"importstr '{tmp_path}/private.txt'", "it is not in the source"),
        "climbing": (f"importstr '{climb}'", "it is not in the source"),
        "syntax": ("{\n  a: ,\n}", "syntax/main.jsonnet:2:"),
        "nested": ("{web: {kind: 'Service'}}", "must give an object that has a kind"),
        "memory": (grow, "jsonnet: stopped at its memory limit of 256 MiB"),
        "time": (spin, "jsonnet: stopped at its CPU time limit"),
    }
    repo.publish(files={f"{name}/main.jsonnet": text for name, (text, _) in cases.items()})
    controller.start("--render-memory=256Mi", "--render-cpu-time=2s")
    for name in cases:
        kube.apply(application(name, namespace, repo.source(name)))
    outside = repo.source("nested", directory={"jsonnet": {"libs": ["../.."]}})
    kube.apply(application("libs", namespace, outside))

    for name, (_, words) in cases.items():
        assert "/checkouts/" not in condition(kube, name, "ComparisonError", words)
    condition(kube, "libs", "ComparisonError", "directory.jsonnet.libs[0]: ../.. is outside")
