"""Only a release changes what a chart has deployed, whatever the chart does at random."""

import base64
import gzip
import json

import pytest

from support import Reply, identity, wait_for
from support.api_proxy import ApiProxy
from support.applications import (
    Manifests,
    application,
    condition,
    conditions,
    config_map,
    deployment,
    refresh,
    set_version,
    settled,
)
from support.random_charts import CHART, PASSWORD, RENDERS, deployed, released, value, web

pytestmark = pytest.mark.apply_role


def restart(controller, kube, cache):
    """Restarts with an empty cache, and returns the writes that follow."""
    controller.stop()
    before = len(controller.writes())
    controller.start(f"--cache-dir={cache}")
    refresh(kube, "web")
    settled(kube, "web")
    controller.settle("Application")
    return [write for write in controller.writes()[before:] if "applications" not in write]


def renders(controller):
    return sum(
        n
        for name, n in controller.metrics().items()
        if 'type="render"' in name and "_total" in name
    )


def test_random_values_outlive_a_restart_and_a_repair(kube, controller, charts, tmp_path):
    kube.apply(web(kube, charts.push("web", "1.0.0", CHART)))
    controller.start()
    app = released(kube, "1.0.0")
    first, token = deployed(kube), value(kube, "tls", "token")
    assert len(first) == 4
    assert token not in json.dumps(app)
    assert first["db"][1]["password"] not in json.dumps(app)

    assert restart(controller, kube, tmp_path / "empty") == []
    assert deployed(kube) == first
    assert renders(controller) == 0

    kube.delete("Secret", "tls")
    wait_for(lambda: kube.find("Secret", "tls"))
    assert deployed(kube)["tls"][1] == first["tls"][1]

    [stored] = kube.list("Secret", labels=RENDERS)
    assert token in gzip.decompress(base64.b64decode(stored["data"]["render"])).decode()
    kube.delete("Application", "web")
    wait_for(lambda: not kube.list("Secret", labels=RENDERS))


def test_a_password_outlives_an_upgrade_and_going_back_restores_the_pods(kube, controller, charts):
    url = charts.push("web", "1.0.0", CHART)
    charts.push("web", "2.0.0", CHART)
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    password, token, first = value(kube), value(kube, "tls", "token"), deployed(kube)

    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    assert value(kube) == password
    assert value(kube, "tls", "token") != token

    # Under Helm a password that is changed by hand stays, so self-heal leaves it.
    kube.patch("Secret", "db", {"stringData": {"password": "rotated"}})
    wait_for(lambda: len(kube.list("Secret", labels=RENDERS)) == 3)
    settled(kube, "web")
    assert value(kube) == "rotated"

    set_version(kube, "1.0.0")
    released(kube, "1.0.0")
    assert value(kube) == "rotated"
    assert deployed(kube)["web"] == first["web"]
    assert len(kube.list("Secret", labels=RENDERS)) == 3


def test_lookup_finds_only_the_applications_own_objects(kube, controller, charts):
    report = """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: report}
        data:
          version: "{{ .Chart.Version }}"
          other: {{ lookup "v1" "Secret" .Release.Namespace "other" | toJson | quote }}
          namespace: {{ lookup "v1" "Namespace" "" .Release.Namespace | toJson | quote }}
          unserved: {{ lookup "none.example/v1" "Kite" "" "" | toJson | quote }}
          named: {{ lookup "none.example/v1" "Kite" "" "red" | toJson | quote }}
          all: "{{ range (lookup "v1" "Secret" "" "").items }}{{ .metadata.name }} {{ end }}"
    """
    once = """
        {{- if not (lookup "v1" "Secret" .Release.Namespace "once") }}
        apiVersion: v1
        kind: Secret
        metadata: {name: once}
        stringData: {password: {{ randAlphaNum 12 }}}
        {{- end }}
    """
    for version in ("1.0.0", "2.0.0"):
        files = {"report.yaml": report, "password.yaml": PASSWORD, "once.yaml": once}
        url = charts.push("web", version, files)
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}})
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    password = value(kube, "once")

    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    assert kube.get("ConfigMap", "report")["data"] == {
        "version": "2.0.0",
        "other": "{}",
        "namespace": "{}",
        "unserved": "{}",
        "named": "{}",
        "all": "db once ",
    }
    assert value(kube, "once") == password


def test_a_commit_that_leaves_the_chart_alone_changes_nothing(kube, controller, tmp_path):
    origin = Manifests(tmp_path)

    def publish(text, version="1.0.0"):
        chart = {"apiVersion": "v2", "name": "web", "version": version}
        files = {f"web/templates/{name}": text for name, text in CHART.items()}
        others = {"README": text, "web/values-staging.yaml": f"a: {text}"}
        return origin.publish(files={**files, **others, "web/Chart.yaml": chart})

    publish("one")
    kube.apply(application("web", kube.namespace, origin.source("web")))
    controller.start()
    released(kube, "1.0.0")
    first = deployed(kube)

    for text in ("two", "three"):
        commit = publish(text)
        refresh(kube, "web")
        settled(kube, "web", commit)
    controller.settle("Application")
    assert restart(controller, kube, tmp_path / "empty") == []
    assert deployed(kube) == first

    publish("three", "2.0.0")
    refresh(kube, "web")
    released(kube, "2.0.0")


def test_a_render_that_is_lost_is_found_again_in_the_live_objects(
    kube, controller, charts, tmp_path
):
    kube.apply(web(kube, charts.push("web", "1.0.0", CHART)))
    controller.start()
    released(kube, "1.0.0")
    first = deployed(kube)
    controller.stop()
    [stored] = kube.list("Secret", labels=RENDERS)
    kube.patch("Secret", stored["metadata"]["name"], {"stringData": {"render": "damaged"}})

    assert restart(controller, kube, tmp_path / "empty") == [
        f"update secrets {stored['metadata']['name']}"
    ]
    assert deployed(kube) == first


@pytest.mark.parametrize("status", [403, 500])
def test_without_a_way_to_store_it_says_so_and_changes_nothing(
    sandbox, kube, controller, charts, tmp_path, status
):
    class Refusing(ApiProxy):
        def _answer(self, request):
            if b'"sluice.dev/render"' in request.body:
                return Reply(status, {"kind": "Status", "message": "exceeded quota"})
            return super()._answer(request)

    with Refusing(sandbox.cluster, controller):
        kube.apply(web(kube, charts.push("web", "1.0.0", CHART)))
        controller.start()
        released(kube, "1.0.0")
        assert "kept only in memory" in condition(kube, "web", "RenderWarning", "exceeded quota")
        first = deployed(kube)
        assert restart(controller, kube, tmp_path / "empty") == []
        assert deployed(kube) == first
        controller.stop()


def test_a_render_that_is_larger_than_a_secret_is_stored_in_parts(
    kube, controller, charts, tmp_path
):
    bulk = """
        {{- range until 3 }}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "run-{{ . }}"}
        data: {noise: "{{ randBytes 400000 }}"}
        {{- end }}
    """
    kube.apply(web(kube, charts.push("web", "1.0.0", {"a.yaml": bulk, "b.yaml": PASSWORD})))
    controller.start()
    released(kube, "1.0.0")
    assert len(kube.list("Secret", labels=RENDERS)) == 2
    assert restart(controller, kube, tmp_path / "empty") == []
    assert renders(controller) == 0


def test_the_render_of_an_application_in_another_namespace_goes_with_it(kube, controller, charts):
    team = kube.within(f"{kube.namespace}-team")
    kube.create_namespace(team.namespace)
    identity.bind(kube, "sluice-applications", team.namespace)
    everything = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AppProject",
            "metadata": {"name": "default"},
            "spec": {**everything, "sourceNamespaces": [team.namespace]},
        }
    )
    team.apply(web(team, charts.push("web", "1.0.0", {"password.yaml": PASSWORD})))
    controller.start(f"--application-namespaces={team.namespace}")
    released(team, "1.0.0")
    assert len(kube.list("Secret", labels=RENDERS)) == 1
    assert not team.list("Secret", labels=RENDERS)
    team.delete("Application", "web")
    wait_for(lambda: not kube.list("Secret", labels=RENDERS))


def test_a_version_that_is_pushed_again_is_a_release(kube, controller, charts):
    def push(level):
        settings = config_map("settings", {"ini": f"level={level} token={{{{ randAlphaNum 8 }}}}"})
        charts.push("web", "1.0.0", {"a.yaml": PASSWORD, "settings.yaml": settings})

    push("info")
    source = {"repoURL": charts.url.removeprefix("oci://"), "chart": "web"}
    kube.apply(application("web", kube.namespace, {**source, "targetRevision": "1.0.0"}))
    controller.start()
    released(kube, "1.0.0")
    push("debug")
    kube.patch("Application", "web", {"operation": {"sync": {}}})
    kube.wait_for("ConfigMap", "settings", lambda found: "level=debug" in found["data"]["ini"])


def test_a_sync_that_named_no_digest_is_adopted_once_for_all(kube, controller, charts):
    charts.push("web", "1.0.0", CHART)
    source = {"repoURL": charts.url.removeprefix("oci://"), "chart": "web"}
    kube.apply(application("web", kube.namespace, {**source, "targetRevision": "1.0.0"}))
    controller.start()
    released(kube, "1.0.0")
    first = deployed(kube)

    # As Argo CD leaves it. The last sync is adopted while the spec's version is still unknown.
    controller.stop()
    kube.delete("Secret", kube.list("Secret", labels=RENDERS)[0]["metadata"]["name"])
    kube.patch("Application", "web", {"status": {"operationState": {"operation": {"info": None}}}})
    set_version(kube, "9.9.9")
    controller.start()
    wait_for(lambda: kube.list("Secret", labels=RENDERS))

    set_version(kube, "1.0.0")
    settled(kube, "web", "1.0.0")
    assert deployed(kube) == first


SHARED = """
    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    {{- $password := dig "data" "password" (randAlphaNum 12 | b64enc) $old }}
    apiVersion: v1
    kind: Secret
    metadata: {name: db, labels: {version: "{{ .Chart.Version }}"}}
    data: {password: {{ $password }}}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: client}
    stringData: {password: "{{ $password | b64dec }}"}
"""


def test_a_leftover_gives_a_first_install_no_values(kube, controller, charts):
    leftover = {"metadata": {"name": "client"}, "stringData": {"password": "left behind"}}
    kube.apply({"apiVersion": "v1", "kind": "Secret", **leftover})
    kube.apply(web(kube, charts.push("web", "1.0.0", {"a.yaml": SHARED})))
    controller.start()
    released(kube, "1.0.0")
    assert value(kube, "client") == value(kube) != "left behind"


def test_a_rotated_password_stays_in_all_its_places(kube, controller, charts):
    for version in ("1.0.0", "2.0.0"):
        url = charts.push("web", version, {"a.yaml": SHARED})
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    set_version(kube, "2.0.0")
    released(kube, "2.0.0")

    for name in ("db", "client"):
        kube.patch("Secret", name, {"stringData": {"password": "rotated"}})
        refresh(kube, "web")
        warning = conditions(settled(kube, "web")).get("RenderWarning", "")
        assert ("Secret client would now render differently" in warning) == (name == "db")
    assert (value(kube), value(kube, "client")) == ("rotated", "rotated")
    set_version(kube, "1.0.0")
    released(kube, "1.0.0")
    assert (value(kube), value(kube, "client")) == ("rotated", "rotated")


def test_replicas_that_the_chart_looks_up_are_not_repaired(kube, controller, charts):
    old = '(lookup "apps/v1" "Deployment" .Release.Namespace "web")'
    scaled = json.dumps(deployment("web", replicas=7)).replace(
        ": 7", f': {{{{ dig "spec" "replicas" 1 {old} }}}}'
    )
    kube.apply(web(kube, charts.push("web", "1.0.0", {"a.yaml": PASSWORD, "web.yaml": scaled})))
    controller.start()
    released(kube, "1.0.0")
    kube.patch("Deployment", "web", {"spec": {"replicas": 3}})
    wait_for(lambda: len(kube.list("Secret", labels=RENDERS)) == 2)
    settled(kube, "web")
    assert kube.get("Deployment", "web")["spec"]["replicas"] == 3


def test_lookups_show_helms_marks_and_a_hidden_object_is_named(kube, controller, charts):
    report = """
        {{- $db := lookup "v1" "Secret" .Release.Namespace "db" }}
        {{- $_ := lookup "v1" "Secret" .Release.Namespace "api-key" }}
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: report}
        data: {of: "{{ dig "metadata" "annotations" "meta.helm.sh/release-name" "" $db }}"}
    """
    for version in ("1.0.0", "2.0.0"):
        url = charts.push("web", version, {"a.yaml": PASSWORD, "report.yaml": report})
    kube.apply(web(kube, url))
    controller.start()
    assert "RenderWarning" not in conditions(released(kube, "1.0.0"))

    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "api-key"}})
    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    assert kube.get("ConfigMap", "report")["data"] == {"of": "web"}
    condition(kube, "web", "RenderWarning", f"looks up Secret {kube.namespace}/api-key")
