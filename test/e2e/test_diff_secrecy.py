"""A diff hides what a chart has put into live objects, whichever version of it did that."""

import base64

import pytest

from support import wait_for
from support.applications import config_map, deployment, set_version, settled
from support.diffs import changes, diff
from support.random_charts import PASSWORD, released, value, web

pytestmark = pytest.mark.apply_role

LOGIN = """
    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    {{- $login := dig "data" "password" "" $old | b64dec | printf "u:%s" | b64enc }}
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: c}
    data:
      version: "{{ .Chart.Version }}"
      auth: "{{ $login }}"
      file: "one\\nauth {{ $login }}\\n"
"""
PLAIN = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: c}
    data: {version: "{{ .Chart.Version }}", file: "one\\n"}
"""
GONE = {"from": "*****", "hidden": True}


def stuck(wave):
    """Holds a sync up at that wave."""
    return {
        "stuck.yaml": deployment("stuck", pod={"ready": "false"}, sync_wave=wave),
        "later.yaml": config_map("later", sync_wave=wave + 1),
    }


def syncing(kube, version):
    def has_begun(app):
        state = app["status"]["operationState"]
        return state.get("syncResult", {}).get("source", {}).get("targetRevision") == version

    kube.wait_for("Application", "web", has_begun)
    wait_for(lambda: kube.find("Deployment", "stuck"))


def fields_without_login(kube, sluice, *args):
    login = base64.b64encode(f"u:{value(kube)}".encode()).decode()
    assert kube.get("ConfigMap", "c")["data"]["auth"] == login
    result = diff(sluice, "app/web", *args)
    assert login not in str(result)
    fields = changes(result["groups"][0])["changed ConfigMap c"]
    assert fields["data.auth"] == GONE
    assert fields["data.file"]["lines"] == ["@@ line 1", " one", "-*****"]
    return fields


def test_live_values_that_are_older_than_the_running_sync(kube, controller, charts, sluice):
    url = charts.push("web", "1.0.0", {"p.yaml": PASSWORD, "c.yaml": PLAIN})
    charts.push("web", "2.0.0", {"p.yaml": PASSWORD, "c.yaml": LOGIN})
    charts.push("web", "3.0.0", {"p.yaml": PASSWORD, "c.yaml": PLAIN, **stuck(-2)})
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    set_version(kube, "3.0.0")
    syncing(kube, "3.0.0")
    assert fields_without_login(kube, sluice)["data.version"] == {"from": "2.0.0", "to": "3.0.0"}


def test_live_values_of_a_sync_that_never_succeeded(kube, controller, charts, sluice):
    url = charts.push("web", "1.0.0", {"p.yaml": PASSWORD, "c.yaml": PLAIN})
    charts.push("web", "2.0.0", {"p.yaml": PASSWORD, "c.yaml": LOGIN, **stuck(1)})
    charts.push("web", "3.0.0", {"p.yaml": PASSWORD, "c.yaml": PLAIN, **stuck(-2)})
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    set_version(kube, "2.0.0")
    wait_for(lambda: kube.find("Deployment", "stuck"))
    fields_without_login(kube, sluice, "--to=1.0.0")

    # The status names 2.0.0 nowhere once the next sync has begun.
    sluice("abort", "app/web")
    kube.wait_for("Application", "web", lambda app: "operation" not in app)
    fields_without_login(kube, sluice, "--to=1.0.0")
    set_version(kube, "3.0.0")
    syncing(kube, "3.0.0")
    fields_without_login(kube, sluice)


def test_a_live_random_value_of_a_chart_without_lookups(kube, controller, charts, sluice):
    version = {"version": "{{ .Chart.Version }}"}
    steady = {"steady.yaml": config_map("steady", {"a": "1"})}
    random = config_map("c", {**version, "key": "x{{ randAlphaNum 20 }}"})
    url = charts.push("web", "1.0.0", {"c.yaml": random, **steady})
    charts.push("web", "2.0.0", {"c.yaml": config_map("c", version), **steady})
    kube.apply(web(kube, url, automated={}))
    controller.start()
    settled(kube, "web")
    kube.patch("ConfigMap", "steady", {"data": {"a": "by hand"}})
    settled(kube, "web", sync="OutOfSync")
    assert changes(diff(sluice, "app/web", "--to=2.0.0")["groups"][0]) == {
        "changed ConfigMap c": {"data.key": GONE, "data.version": {"from": "1.0.0", "to": "2.0.0"}},
        "changed ConfigMap steady": {"data.a": {"from": "by hand", "to": "1"}},
    }


def test_live_values_from_before_the_first_sync(kube, controller, charts, sluice):
    url = charts.push(
        "web",
        "1.0.0",
        {"c.yaml": config_map("c", {"auth": "none"}), "d.yaml": deployment("d", "web:2", 2)},
    )
    kube.apply(config_map("c", {"auth": "what an earlier version looked up"}))
    kube.apply(deployment("d", "web:1", 1))
    kube.apply(web(kube, url, automated=None))
    controller.start()
    found = changes(diff(sluice, "app/web")["groups"][0])
    assert found["changed ConfigMap c"]["data.auth"] == {**GONE, "to": "none"}
    workload = found["changed Deployment d"]
    assert workload["spec.replicas"] == {"from": 1, "to": 2}
    assert workload["spec.template.spec.containers[name=main].image"]["from"] == "web:1"


def test_the_old_password_while_a_rotation_is_under_way(kube, controller, charts, sluice):
    def templates(password):
        early = {"name": "db", "annotations": {"argocd.argoproj.io/sync-wave": "-3"}}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": early}
        return {
            "secret.yaml": secret | {"stringData": {"password": password}},
            "config.yaml": config_map("c", {"url": f"pg://u:{password}@db/x"}),
        }

    url = charts.push("web", "1.0.0", templates("old-sesame"))
    charts.push("web", "2.0.0", templates("new-sesame") | stuck(-2))
    kube.apply(web(kube, url))
    controller.start()
    settled(kube, "web")
    set_version(kube, "2.0.0")
    syncing(kube, "2.0.0")
    shown = sluice("diff", "app/web").stdout
    assert "data.url" in shown
    assert "sesame" not in shown


def test_a_live_value_that_a_sync_was_told_to_leave(kube, controller, charts, sluice):
    configs = {"1.0.0": PLAIN, "2.0.0": LOGIN, "3.0.0": config_map("c", {"auth": "none"})}
    url, *_ = [charts.push("web", v, {"p.yaml": PASSWORD, "c.yaml": configs[v]}) for v in configs]
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    ignored = [{"kind": "ConfigMap", "jsonPointers": ["/data/auth"]}]
    policy = {"syncOptions": ["RespectIgnoreDifferences=true"]}
    kube.patch("Application", "web", {"spec": {"ignoreDifferences": ignored, "syncPolicy": policy}})
    set_version(kube, "3.0.0")
    released(kube, "3.0.0")
    unruled = {"ignoreDifferences": None, "syncPolicy": {"automated": None}}
    kube.patch("Application", "web", {"spec": unruled})
    assert "data.auth: ***** -> none" in sluice("diff", "app/web").stdout
