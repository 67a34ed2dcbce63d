"""Values, dependencies and repository keys that other people's Applications rely on."""

import json

import pytest

from sluice_sandbox import run
from support import secret
from support.applications import IN_CLUSTER, Manifests, application, condition, config_map, settled

pytestmark = pytest.mark.apply_role

LIMITS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {{ toJson .Values.limits }} }"  # noqa: E501
DEFAULTS = {"limits": {"cpu": "300m", "memory": "32Mi"}}
READS_A_FILE = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Chart.Name }}"}
    data: {board: {{ .Files.Get "board.json" | quote }}, notes: {{ .Files.Get "a.txt" | quote }} }
"""
BASIC = "Basic dXNlcjpzM2NyZXQ="


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def limited(charts, version="1.0.0", **limits):
    return {
        "repoURL": charts.url.removeprefix("oci://"),
        "chart": "web",
        "targetRevision": version,
        "helm": {"valuesObject": {"limits": limits}},
    }


def has_limits(kube, name, **limits):
    __tracebackhide__ = True
    kube.wait_for("ConfigMap", name, lambda found: found.get("data", {}) == limits)
    settled(kube, name)


def set_null(kube, kind, name, path):
    kube.patch(kind, name, [{"op": "add", "path": path, "value": None}], type="json")


@pytest.mark.parametrize("field", ["source", "sources/0"])
def test_a_null_value_removes_a_default(kube, controller, charts, namespace, field):
    charts.push("web", "1.0.0", {"cm.yaml": LIMITS}, values=DEFAULTS)
    controller.start()
    source = limited(charts, cpu=None)
    kube.create(
        application("web", namespace, source if field == "source" else [source], automated={})
    )
    has_limits(kube, "web", memory="32Mi")

    set_null(kube, "Application", "web", f"/spec/{field}/helm/valuesObject/limits/memory")
    has_limits(kube, "web")
    status = kube.get("Application", "web")["status"]
    controller.settle("Application", "web")
    assert kube.get("Application", "web")["status"] == status


def test_a_null_value_outlives_a_persons_sync(kube, controller, charts, namespace):
    charts.push("web", "1.0.0", {"cm.yaml": LIMITS}, values=DEFAULTS)
    controller.start()
    kube.create(application("web", namespace, limited(charts, cpu=None), automated=None))
    kube.patch("Application", "web", {"operation": {"sync": {}}})
    has_limits(kube, "web", memory="32Mi")


def test_a_null_value_passes_through_a_set(kube, controller, charts, namespace):
    charts.push("web", "1.0.0", {"cm.yaml": LIMITS}, values=DEFAULTS)
    controller.start()
    template = application("{{name}}", namespace, limited(charts, cpu=None))
    kube.create(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": "all"},
            "spec": {
                "generators": [{"list": {"elements": [{"name": "web"}]}}],
                "strategy": {"type": "RollingSync", "rollingSync": {"steps": [{}]}},
                "template": {key: template[key] for key in ("metadata", "spec")},
            },
        }
    )
    has_limits(kube, "web", memory="32Mi")
    set_null(
        kube, "ApplicationSet", "all", "/spec/template/spec/source/helm/valuesObject/limits/memory"
    )
    has_limits(kube, "web")


def test_a_null_value_reaches_a_child_application(kube, repo, charts, namespace):
    charts.push("web", "1.0.0", {"cm.yaml": LIMITS}, values=DEFAULTS)
    repo.publish(application("web", namespace, limited(charts, cpu=None)))
    kube.apply(application("parent", namespace, repo.source()))
    has_limits(kube, "web", memory="32Mi")
    settled(kube, "parent")


def test_a_null_value_outlives_a_chart_update(kube, controller, charts, namespace):
    for version in ("1.0.0", "1.1.0"):
        charts.push("web", version, {"cm.yaml": LIMITS}, values=DEFAULTS)
    controller.start()
    app = application("web", namespace, [limited(charts, cpu=None)])
    app["metadata"]["annotations"] = {"argocd-image-updater.argoproj.io/chart-version": "1.x"}
    kube.create(app)
    kube.wait_for("Application", "web", lambda a: a["status"]["sync"]["revisions"] == ["1.1.0"])
    has_limits(kube, "web", memory="32Mi")


def reader(folder, name, **more):
    return {
        f"{folder}/Chart.yaml": {"apiVersion": "v2", "name": name, "version": "1.0.0", **more},
        f"{folder}/templates/cm.yaml": READS_A_FILE,
        f"{folder}/board.json": "board",
        f"{folder}/a.txt": "notes",
    }


def test_a_helmignore_hides_only_its_own_charts_files(kube, repo, charts, namespace):
    repo.publish(files=reader("remote", "remote"))
    charts.push_folder(repo.folder / "remote", "1.0.0")
    needs = [
        {"name": "remote", "version": "1.0.0", "repository": charts.url},
        {"name": "local", "version": "1.0.0", "repository": "file://../local"},
    ]
    ignores = {"web/.helmignore": "*.json\n*.tgz\n", "local/.helmignore": "*.txt\n"}
    repo.publish(
        files=reader("web", "web", dependencies=needs) | reader("local", "local") | ignores
    )

    kube.apply(application("shop", namespace, repo.source("web")))
    settled(kube, "shop")
    assert kube.get("ConfigMap", "web")["data"] == {"board": "", "notes": "notes"}
    assert kube.get("ConfigMap", "remote")["data"] == {"board": "board", "notes": "notes"}
    assert kube.get("ConfigMap", "local")["data"] == {"board": "board", "notes": ""}


def test_a_packed_charts_helmignore_has_done_its_work(kube, repo, charts, namespace):
    repo.publish(files=reader("web", "web") | reader("inner", "inner"))
    (repo.folder / "web/.helmignore").write_text("*.json\n")
    run("helm", "package", repo.folder / "inner", "--destination", repo.folder / "web/charts")
    charts.push_folder(repo.folder / "web", "1.0.0")

    source = {"repoURL": f"{charts.url}/web", "targetRevision": "1.0.0"}
    kube.apply(application("shop", namespace, source))
    settled(kube, "shop")
    assert kube.get("ConfigMap", "inner")["data"]["board"] == "board"


@pytest.mark.parametrize("name", ["@team", "alias:team"])
def test_a_dependency_may_name_its_repository(kube, repo, charts, namespace, name):
    charts.push("cache", "1.0.0", {"cm.yaml": config_map("cache")})
    needs = [{"name": "cache", "version": "1.0.0", "repository": name}]
    repo.publish(files=reader("web", "web", dependencies=needs))
    kube.apply(application("shop", namespace, repo.source("web")))
    condition(kube, "shop", "ComparisonError", 'no repository Secret has the name "team"')

    named = secret("team", "repository", url=charts.url.removeprefix("oci://"))
    named["stringData"]["name"] = "team"
    kube.apply(named)
    settled(kube, "shop")
    assert kube.get("ConfigMap", "cache")


def test_git_sends_a_forced_password_unasked(kube, repo, namespace, http_server):
    repo.publish(config_map("web"))
    url = repo.serve_http(http_server, BASIC)
    keys = {"username": "user", "password": "s3cret", "forceHttpBasicAuth": "true"}
    kube.apply(secret("ops", "repository", url=url, **keys))
    kube.apply(application("web", namespace, {"repoURL": url, "path": "."}))
    settled(kube, "web")
    assert {request.headers["Authorization"] for request in http_server.requests} == {BASIC}


def test_no_proxy_takes_a_host_past_the_proxy(
    kube, controller, charts, namespace, http_server, tmp_path
):
    controller.start(env={"no_proxy": "", "NO_PROXY": ""})
    repo = Manifests(tmp_path)
    repo.publish(config_map("git"))
    charts.push("web", "1.0.0", {"cm.yaml": config_map("chart")})
    url = repo.serve_http(http_server, None)
    keys = {"proxy": "http://127.0.0.1:1", "noProxy": "*.example.com, 127.0.0.1"}
    kube.apply(secret("ops", "repository", url=url, **keys))
    kube.apply(secret("charts", "repository", url=charts.url, **keys))
    chart = {"repoURL": f"{charts.url}/web", "targetRevision": "1.0.0"}
    kube.apply(application("web", namespace, [{"repoURL": url, "path": "."}, chart]))
    assert len(settled(kube, "web")["status"]["resources"]) == 2


def test_a_depth_leaves_history_on_the_server(kube, repo, namespace, http_server):
    old = repo.publish(config_map("web", {"is": "old"}))
    repo.publish(config_map("web", {"is": "new"}))
    url = repo.serve_http(http_server, None)
    kube.apply(secret("ops", "repository", url=url, depth="1"))
    kube.apply(application("web", namespace, {"repoURL": url, "path": "."}))
    settled(kube, "web")
    assert any(b"deepen 1" in request.body for request in http_server.requests)

    kube.patch("Application", "web", {"spec": {"source": {"targetRevision": old[:8]}}})
    settled(kube, "web", old)


def test_a_host_key_may_be_ignored(kube, repo, namespace):
    repo.publish(config_map("web"))
    with repo.serve_ssh() as (url, key, _):
        keys = {"sshPrivateKey": key, "insecureIgnoreHostKey": "true"}
        kube.apply(secret("ops", "repository", url=url, **keys))
        kube.apply(application("web", namespace, {"repoURL": url, "path": "."}))
        settled(kube, "web")


def test_the_home_clusters_secret_may_have_a_token(kube, repo, namespace):
    kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "tenant"}})
    path = kube.path("ServiceAccount", "tenant") + "/token"
    token = kube.request("POST", path, {"spec": {}})["status"]["token"]
    config = json.dumps({"bearerToken": token})
    kube.apply(secret("home", "cluster", server=IN_CLUSTER, namespaces=namespace, config=config))
    repo.publish(config_map("web"))
    app = application("web", namespace, repo.source())
    del app["metadata"]["finalizers"]
    kube.apply(app)
    condition(kube, "web", "ComparisonError", f"system:serviceaccount:{namespace}:tenant")

    kube.apply("""
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: tenant}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, name: tenant}]
    """)
    settled(kube, "web")
