"""Sources as helm, kustomize and git really render them, and the example in the manual."""

import json

import pytest
import yaml

from sluice_sandbox import run
from support import Reply, examples, secret
from support.applications import Manifests, application, condition, config_map, deployment, settled

pytestmark = pytest.mark.apply_role

VALUES = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}"}
    data:
      values: {{ toJson .Values | quote }}
      kube: {{ .Capabilities.KubeVersion.Version }}
      rollouts: "{{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Rollout" }}"
"""


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def chart_files(folder, name, **more):
    return {
        f"{folder}/Chart.yaml": {"apiVersion": "v2", "name": name, "version": "1.0.0", **more},
        f"{folder}/templates/values.yaml": VALUES,
    }


def repository_secret(url, **keys):
    return secret("ops", "repository", url=url, **keys)


def test_values_come_from_several_sources_in_order(kube, repo, charts, namespace):
    layers = ["chart", "first", "second", "inline", "parameter", "file"]

    def from_layer(name):
        return dict.fromkeys(layers[layers.index(name) :], name)

    charts.push("web", "1.0.0", {"values.yaml": VALUES}, values=from_layer("chart"))
    repo.publish(files={"a.yaml": from_layer("first"), "b.yaml": from_layer("second"), "f": "file"})
    helm = {
        "releaseName": "shop",
        "valueFiles": ["$ops/a.yaml", "$ops/absent.yaml", "$ops/b.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "unused: true",
        "valuesObject": from_layer("inline"),
        "parameters": [
            {"name": "parameter", "value": "parameter"},
            {"name": "file", "value": "parameter"},
            {"name": "number", "value": "1"},
            {"name": "text", "value": "1", "forceString": True},
            {"name": "commas", "value": "a,b=$ARGOCD_APP_NAME"},
        ],
        "fileParameters": [{"name": "file", "path": "$ops/f"}],
    }
    chart = {"repoURL": f"{charts.url}/web", "path": ".", "targetRevision": "1.0.0", "helm": helm}
    kube.apply(
        application("web", namespace, [chart, {"repoURL": repo.folder.as_uri(), "ref": "ops"}])
    )

    assert settled(kube, "web")["status"]["sync"]["revisions"][1] == repo.git("rev-parse", "HEAD")
    data = kube.get("ConfigMap", "shop-web")["data"]
    others = {"number": 1, "text": "1", "commas": "a,b=web"}
    assert yaml.safe_load(data["values"]) == {name: name for name in layers} | others
    assert data["kube"] == kube.request("GET", "/version")["gitVersion"].split("-")[0]
    assert data["rollouts"] == "true"


def test_an_error_names_a_refs_file_without_its_scratch_folder(kube, repo, charts, namespace):
    charts.push("web", "1.0.0", {"values.yaml": VALUES})
    repo.publish(files={"prod/values.yaml": {}})
    helm = {"valueFiles": ["$ops/prod"]}
    chart = {"repoURL": f"{charts.url}/web", "path": ".", "targetRevision": "1.0.0", "helm": helm}
    kube.apply(
        application("web", namespace, [chart, {"repoURL": repo.folder.as_uri(), "ref": "ops"}])
    )
    assert "helm.valueFiles[0]: prod: Is a directory" in condition(kube, "web", "ComparisonError")


def test_a_helm_repository_gives_the_newest_in_a_range(
    kube, controller, charts, namespace, http_server, tmp_path
):
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        chart = charts.write("web", version, {"cm.yaml": config_map("web", {"is": version})})
        run("helm", "package", chart, "--destination", tmp_path / "site")
    run("helm", "repo", "index", tmp_path / "site")
    files = {f"/{path.name}": path.read_bytes() for path in (tmp_path / "site").iterdir()}
    http_server.route("*", lambda request: Reply(200, files[request.path]))
    controller.start()

    source = {"repoURL": http_server.url, "chart": "web", "targetRevision": "^1"}
    kube.apply(application("web", namespace, source))
    settled(kube, "web", "1.1.0")
    assert kube.get("ConfigMap", "web")["data"] == {"is": "1.1.0"}


def test_a_chart_in_git_over_ssh_gets_its_dependencies(kube, repo, charts, namespace):
    for version in ("1.0.0", "1.1.0"):
        charts.push("cache", version, {"values.yaml": VALUES}, values={"is": version})
    remote = {"name": "cache", "version": "1.x", "repository": charts.url}
    local = {"name": "common", "version": "1.0.0", "repository": "file://../common"}
    lock = {"web/Chart.lock": {"dependencies": [{**remote, "version": "1.0.0"}, local]}}
    web = chart_files("web", "web", dependencies=[remote, local])
    repo.publish(files=web | lock | chart_files("common", "common"))

    with repo.serve_ssh() as (url, key, known_hosts):
        kube.apply(repository_secret(url, sshPrivateKey=key, known_hosts=known_hosts))
        kube.apply(application("shop", namespace, {"repoURL": url, "path": "web"}))
        resources = settled(kube, "shop")["status"]["resources"]
    assert [each["name"] for each in resources] == ["shop-cache", "shop-common", "shop-web"]
    assert yaml.safe_load(kube.get("ConfigMap", "shop-cache")["data"]["values"])["is"] == "1.0.0"


def test_a_kustomization_over_http_takes_overrides(kube, repo, namespace, http_server):
    repo.publish(
        files={
            "base/web.yaml": deployment("web"),
            "base/kustomization.yaml": {"resources": ["web.yaml"]},
            "live/kustomization.yaml": {
                "resources": ["../base"],
                "namePrefix": "old-",
                "transformers": ["link.yaml"],
            },
            "live/link.yaml": {
                "apiVersion": "builtin",
                "kind": "AnnotationsTransformer",
                "metadata": {"name": "link"},
                "annotations": {"runbook": "https://example.invalid/web"},
                "fieldSpecs": [{"path": "metadata/annotations", "create": True}],
            },
        }
    )
    url = repo.serve_http(http_server, "Basic dXNlcjpzM2NyZXQ=")
    kube.apply(repository_secret(url, username="user", password="s3cret"))
    overrides = {
        "namePrefix": "live-",
        "images": ["web=mirror:5000/web:2"],
        "replicas": [{"name": "web", "count": 2}],
        "commonLabels": {"team": "shop"},
    }
    kube.apply(
        application("web", namespace, {"repoURL": url, "path": "live", "kustomize": overrides})
    )

    settled(kube, "web")
    live = kube.get("Deployment", "live-web")
    assert "runbook" in live["metadata"]["annotations"]
    spec = live["spec"]
    assert spec["replicas"] == 2
    assert spec["selector"]["matchLabels"] == {"app": "web", "team": "shop"}
    assert spec["template"]["spec"]["containers"][0]["image"] == "mirror:5000/web:2"


def test_a_source_reads_nothing_outside_of_itself(kube, repo, namespace, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "values.yaml").write_text("private: true")
    (outside / "kustomization.yaml").write_text("resources: []")
    climb = "../" * 12 + str(outside).lstrip("/")
    dependency = {"name": "x", "version": "1.0.0", "repository": f"file://{climb}"}
    files = chart_files("web", "web") | chart_files("needy", "needy", dependencies=[dependency])
    repo.publish(files=files | {"k/kustomization.yaml": {"resources": [climb]}})

    sources = {
        "path": repo.source(climb),
        "values": repo.source("web", helm={"valueFiles": [f"{climb}/values.yaml"]}),
        "file": repo.source(
            "web", helm={"fileParameters": [{"name": "a", "path": f"{climb}/values.yaml"}]}
        ),
        "dependency": repo.source("needy"),
        "base": repo.source("k"),
    }
    for name, source in sources.items():
        kube.apply(application(name, namespace, source))
    for name in sources:
        condition(kube, name, "ComparisonError", "is outside of the source")


def test_a_packed_subcharts_schema_makes_helm_fetch_nothing(
    kube, repo, charts, namespace, http_server
):
    def publish(version, target):
        chart = charts.write("cache", version, {"values.yaml": VALUES})
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", "allOf": [{"$ref": target}]}
        (chart / "values.schema.json").write_text(json.dumps(schema | {"definitions": {"a": {}}}))
        repo.publish(files=chart_files("web", "web"))
        run("helm", "package", chart, "--destination", repo.folder / "web/charts")
        repo.git("add", "--all")
        repo.git("commit", "--message=Pack")
        return repo.source("web", targetRevision=repo.git("rev-parse", "HEAD"))

    kube.apply(application("inner", namespace, publish("1.0.0", "#/definitions/a")))
    assert len(settled(kube, "inner")["status"]["resources"]) == 2
    kube.apply(application("outer", namespace, publish("1.1.0", f"{http_server.url}/a.json")))
    assert len(settled(kube, "outer")["status"]["resources"]) == 2
    assert not http_server.requests


def test_the_example_in_the_manual_syncs(kube, controller, charts, namespace):
    example = examples("applications.md")[0]
    charts.push(
        "cart", "1.2.0", {"cm.yaml": config_map("cart", {"pods": "{{ .Values.replicas }}"})}
    )
    controller.start()

    there = f"{namespace}-shop"
    example = example.replace("registry.example.com/charts", charts.url.removeprefix("oci://"))
    kube.apply(example.replace("namespace: shop", f"namespace: {there}"))
    settled(kube, "cart", "1.2.0")
    assert kube.get("ConfigMap", "cart", there)["data"] == {"pods": "3"}
