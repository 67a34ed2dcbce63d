"""Sources that users of Argo CD, Flux and Helm have reported trouble with."""

import json

import pytest
import yaml

from sluice_sandbox import run
from support import Reply, secret
from support.applications import Manifests, application, condition, config_map, refresh, settled

pytestmark = pytest.mark.apply_role

VALUES = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Chart.Name }}"}
    data: {values: {{ omit .Values "global" | toJson | quote }} }
"""
BASIC = "Basic dXNlcjpzM2NyZXQ="


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def chart_files(name, *needs):
    dependencies = [
        {"name": it, "version": "1.0.0", "repository": f"file://../{it}"} for it in needs
    ]
    chart = {"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies}
    return {f"{name}/Chart.yaml": chart, f"{name}/templates/values.yaml": VALUES}


def values_of(kube, namespace, source):
    kube.apply(application("shop", namespace, source))
    settled(kube, "shop")
    return yaml.safe_load(kube.get("ConfigMap", "web")["data"]["values"])


def commit_all(repo):
    repo.git("add", "--all")
    repo.git("commit", "--message=More")


def add_submodule(repo, path, url, commit):
    repo.git("config", "--file=.gitmodules", f"submodule.{path}.path", path)
    repo.git("config", "--file=.gitmodules", f"submodule.{path}.url", url)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repo.git("add", ".gitmodules")
    repo.git("commit", "--message=Add a submodule")


def test_a_submodule_is_there_at_its_commit(kube, repo, namespace, tmp_path, http_server):
    (tmp_path / "shared").mkdir()
    shared = Manifests(tmp_path / "shared")
    pinned = shared.publish(files=chart_files("web") | {"web/values.yaml": "is: pinned"})
    shared.publish(files=chart_files("web") | {"web/values.yaml": "is: newer"})
    repo.publish(files={"plain/a.yaml": config_map("plain")})
    add_submodule(repo, "vendor/shared", "../shared/ops", pinned)
    add_submodule(repo, "private", f"{http_server.url}/private.git", pinned)
    assert values_of(kube, namespace, repo.source("vendor/shared/web")) == {"is": "pinned"}

    # One that cannot be fetched fails only what needs it.
    kube.apply(application("plain", namespace, repo.source("plain")))
    settled(kube, "plain")
    for name, path in {"inside": "private", "around": "."}.items():
        kube.apply(application(name, namespace, repo.source(path, directory={"recurse": True})))
        condition(kube, name, "ComparisonError", "the submodule private: ")


def test_a_value_file_may_be_at_a_url(kube, repo, charts, namespace, http_server):
    def offer(text):
        return http_server.route(
            "/values.yaml",
            lambda it: Reply(200, text) if it.headers["Authorization"] == BASIC else Reply(401),
        )

    kube.apply(secret("all", "repo-creds", url=http_server.url, username="user", password="s3cret"))
    url = charts.push("web", "1.0.0", {"values.yaml": VALUES})
    source = {"repoURL": url, "targetRevision": "1.0.0", "helm": {"valueFiles": [offer("is: old")]}}
    assert values_of(kube, namespace, source) == {"is": "old"}

    offer("is: new")
    refresh(kube, "shop")
    kube.wait_for("ConfigMap", "web", lambda found: "new" in found["data"]["values"])


def test_value_files_may_be_patterns(kube, repo, namespace):
    layers = ["env/a.yaml", "env/z.yaml", "env/deep/b.yaml", "env/last.yaml"]
    files = {f"web/{name}": dict.fromkeys(layers[i:], name) for i, name in enumerate(layers)}
    repo.publish(files=chart_files("web") | files | {"web/env/notes.txt": "{"})
    helm = {"valueFiles": ["env/**/*.yaml", "env/last.yaml"]}
    assert values_of(kube, namespace, repo.source("web", helm=helm)) == {it: it for it in layers}

    kube.apply(application("none", namespace, repo.source("web", helm={"valueFiles": ["*.yml"]})))
    condition(kube, "none", "ComparisonError", "helm.valueFiles[0]: *.yml matches no file")


@pytest.mark.parametrize("revision", ["refs/pull/168/head", "pull/168/head"])
def test_a_revision_may_be_any_reference(kube, repo, namespace, revision):
    repo.publish(config_map("web"))
    repo.git("checkout", "--detach")
    commit = repo.publish(config_map("web", {"is": "proposed"}))
    repo.git("update-ref", "refs/pull/168/head", commit)
    repo.git("checkout", "main")
    kube.apply(application("web", namespace, repo.source(targetRevision=revision)))
    settled(kube, "web", commit)


def test_a_schema_that_refers_to_a_url_needs_no_network(kube, repo, charts, namespace, http_server):
    chart = charts.write("web", "1.0.0", {"values.yaml": VALUES}, {"size": 1})
    properties = {"labels": {"$ref": f"{http_server.url}/a.json#/x"}, "size": {"type": "integer"}}
    (chart / "values.schema.json").write_text(json.dumps({"properties": properties}))
    charts.push_folder(chart, "1.0.0")
    source = {"repoURL": f"{charts.url}/web", "targetRevision": "1.0.0"}
    assert values_of(kube, namespace, source) == {"size": 1}
    assert not http_server.requests
    assert "the values are not validated" in str(
        kube.list("Application")[0]["status"]["conditions"]
    )


def test_parameters_keep_commas_and_long_numbers(kube, repo, namespace):
    repo.publish(files=chart_files("web"))
    parameters = [{"name": "a", "value": ",,,,$$$$"}, {"name": "b", "value": "880444307210"}]
    source = repo.source("web", helm={"parameters": parameters})
    assert values_of(kube, namespace, source) == {"a": ",,,,$$", "b": 880444307210}


def test_an_index_in_a_folder_has_relative_urls(
    kube, repo, charts, namespace, http_server, tmp_path
):
    chart = charts.write("web", "1.0.0", {"values.yaml": VALUES}, {"a": 1})
    run("helm", "package", chart, "--destination", tmp_path / "site")
    run("helm", "repo", "index", tmp_path / "site")
    for path in (tmp_path / "site").iterdir():
        http_server.reply(f"/helm/v1/repo/{path.name}", 200, path.read_bytes())
    source = {
        "repoURL": f"{http_server.url}/helm/v1/repo",
        "chart": "web",
        "targetRevision": "1.0.0",
    }
    assert values_of(kube, namespace, source) == {"a": 1}


def test_a_value_file_may_be_a_link(kube, repo, namespace):
    repo.publish(files=chart_files("web") | {"shared/staging.yaml": "a: 1"})
    (repo.folder / "web/values.dev.yaml").symlink_to("../shared/staging.yaml")
    commit_all(repo)
    source = repo.source("web", helm={"valueFiles": ["values.dev.yaml"]})
    assert values_of(kube, namespace, source) == {"a": 1}


def test_a_dependencys_own_dependencies_are_fetched(kube, repo, namespace):
    repo.publish(
        files=chart_files("top", "middle") | chart_files("middle", "web") | chart_files("web")
    )
    source = repo.source("top", helm={"values": "middle: {web: {a: 1}}"})
    assert values_of(kube, namespace, source) == {"a": 1}
