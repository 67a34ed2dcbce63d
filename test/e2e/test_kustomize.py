"""Kustomizations that take charts, bases and files from elsewhere."""

import pytest
import yaml

from sluice_sandbox import run
from support import Reply, secret, wait_for
from support.applications import (
    IN_CLUSTER,
    Manifests,
    application,
    condition,
    config_map,
    refresh,
    settled,
)
from support.released import released
from support.waves import application_set, listed, release, step

pytestmark = pytest.mark.apply_role

SHOWS_ITS_INPUTS = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Release.Name }}"}
    data:
      values: {{ toJson .Values | quote }}
      namespace: {{ .Release.Namespace }}
      word: no
"""
HOOK = config_map("{{ .Release.Name }}-hook")
HOOK["metadata"]["annotations"] = {"helm.sh/hook": "post-delete"}
DEFAULTS = "{a: 1, b: {c: 2, d: 3}, e: [1, 2], f: 4, g: {h: 5}, i: 6, j: null}"
BASIC = "Basic dXNlcjpzM2NyZXQ="


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


@pytest.fixture
def upstream(tmp_path):
    (tmp_path / "upstream").mkdir()
    return Manifests(tmp_path / "upstream")


def local_chart(folder, template=SHOWS_ITS_INPUTS):
    return {
        f"{folder}/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        f"{folder}/values.yaml": DEFAULTS,
        f"{folder}/templates/all.yaml": template,
    }


def base(folder, *objects, **more):
    return {
        f"{folder}/kustomization.yaml": {"resources": ["objects.yaml"], **more},
        f"{folder}/objects.yaml": yaml.safe_dump_all(objects),
    }


def build_options(kube, text):
    kube.apply(config_map("argocd-cm", {"kustomize.buildOptions": text}))


def has_data(kube, name, data, namespace=None):
    __tracebackhide__ = True
    kube.wait_for("ConfigMap", name, lambda found: found["data"] == data, namespace=namespace)


def test_charts_come_out_as_from_kustomize_itself(kube, repo, namespace):
    inline = {"a": None, "b": {"c": None, "x": 1}, "e": [9], "k": {"l": None, "m": 1}, "n": None}
    entries = {
        "defaults": {},
        "file": {"valuesFile": "mine.yaml", "additionalValuesFiles": ["more.yaml"]},
        "inline": {"valuesInline": inline},
        "override": {"valuesFile": "mine.yaml", "valuesInline": inline},
        "merge": {"valuesFile": "mine.yaml", "valuesInline": inline, "valuesMerge": "merge"},
        "replace": {"valuesFile": "mine.yaml", "valuesInline": inline, "valuesMerge": "replace"},
        "placed": {"namespace": "elsewhere"},
    }
    charts = [{"name": "web", "releaseName": name, **more} for name, more in entries.items()]
    charts += [{"name": "web"}, {"name": "web", "nameTemplate": '{{ "templated" }}'}]
    generator = {"apiVersion": "builtin", "kind": "HelmChartInflationGenerator"}
    generator |= {"metadata": {"name": "a"}, "name": "web", "releaseName": "generated"}
    patch = {"patch": "- {op: add, path: /data/patched, value: 'yes'}", "target": {"name": "file"}}
    files = local_chart("live/charts/web") | local_chart("shared/vendor/web")
    files |= {
        "live/mine.yaml": "a: 7\nb: {d: null}\nf:\ng: null\ni: off\nz: {y: 1, v: null}\n",
        "live/more.yaml": "a: 8",
        "live/generator.yaml": generator,
        "live/kustomization.yaml": {
            "namespace": namespace,
            "resources": ["../red", "../blue"],
            "helmCharts": charts,
            "generators": ["generator.yaml"],
            "helmChartInflationGenerator": [{"chartName": "web", "releaseName": "old"}],
            "patches": [patch],
        },
        "shared/kustomization.yaml": {
            "helmGlobals": {"chartHome": "vendor"},
            "helmCharts": [{"name": "web", "releaseName": "shared"}],
        },
    }
    for colour in ("red", "blue"):
        overlay = {"namespace": colour, "namePrefix": f"{colour}-", "resources": ["../shared"]}
        files[f"{colour}/kustomization.yaml"] = overlay
    repo.publish(files=files)
    kube.apply(application("shop", namespace, repo.source("live")))

    wanted = list(
        yaml.safe_load_all(run("kustomize", "build", "--enable-helm", repo.folder / "live"))
    )
    assert len(settled(kube, "shop")["status"]["resources"]) == len(wanted) == 13
    live = {each["metadata"]["name"]: each for each in kube.list("ConfigMap")}
    for each in wanted:
        name = each["metadata"]["name"]
        assert live[name]["data"] == each["data"], name
    assert list(live["file"]["metadata"]["annotations"]) == ["argocd.argoproj.io/tracking-id"]


def test_charts_come_from_repositories_and_see_the_destination(
    kube, repo, charts, namespace, http_server, tmp_path
):
    sees = {
        "kube": "{{ .Capabilities.KubeVersion.Version }}",
        "kite": '{{ .Capabilities.APIVersions.Has "example.com/v1" }}!',
        "chart": "{{ .Chart.Version }}",
    }
    templates = {"cm.yaml": config_map("{{ .Release.Name }}", sees), "hook.yaml": HOOK}
    for version in ("1.0.0", "1.1.0"):
        charts.push("web", version, templates)
        chart = charts.write("web", version, templates)
        run("helm", "package", chart, "--destination", tmp_path / "site")
    run("helm", "repo", "index", tmp_path / "site")
    site = {f"/{path.name}": path.read_bytes() for path in (tmp_path / "site").iterdir()}
    http_server.route(
        "*",
        lambda it: (
            Reply(200, site[it.path]) if it.headers["Authorization"] == BASIC else Reply(401)
        ),
    )
    kube.apply(
        secret("site", "repository", url=http_server.url, username="user", password="s3cret")
    )
    common = {"name": "web", "skipHooks": True}
    entries = [
        {**common, "releaseName": "indexed", "repo": http_server.url, "version": "1.0.0"},
        {**common, "releaseName": "newest", "repo": charts.url, "kubeVersion": "1.29.0"},
    ]
    repo.publish(files={"kustomization.yaml": {"helmCharts": entries}})
    options = {
        "kubeVersion": "1.30.0",
        "apiVersions": ["example.com/v1"],
        "commonAnnotations": {"app": "$ARGOCD_APP_NAME"},
        "commonAnnotationsEnvsubst": True,
    }
    kube.apply(application("shop", namespace, repo.source(kustomize=options)))

    assert len(settled(kube, "shop")["status"]["resources"]) == 2
    has_data(kube, "indexed", {"kube": "v1.30.0", "kite": "true!", "chart": "1.0.0"})
    has_data(kube, "newest", {"kube": "v1.29.0", "kite": "true!", "chart": "1.1.0"})
    assert kube.get("ConfigMap", "newest")["metadata"]["annotations"]["app"] == "shop"


def test_a_charts_random_value_outlives_other_commits_and_a_restart(
    kube, controller, repo, namespace
):
    random = yaml.safe_dump(config_map("web", {"password": "{{ randAlpha 16 }}"}))
    files = local_chart("live/charts/web", random)
    files |= base("live", config_map("plain", {"is": "1"}), helmCharts=[{"name": "web"}])
    repo.publish(files=files)
    kube.apply(application("shop", namespace, repo.source("live")))
    settled(kube, "shop")
    password = kube.get("ConfigMap", "web")["data"]

    commit = repo.publish(files=files | {"README.md": "Another commit"})
    controller.restart()
    settled(kube, "shop", commit)
    controller.settle("Application", "shop")
    assert kube.get("ConfigMap", "web")["data"] == password

    repo.publish(files=files | {"live/objects.yaml": config_map("plain", {"is": "2"})})
    refresh(kube, "shop")
    has_data(kube, "plain", {"is": "2"})


def test_bases_and_files_come_through_sluices_own_clients(
    kube, repo, upstream, namespace, http_server
):
    url = upstream.serve_http(http_server, BASIC)
    kube.apply(secret("all", "repo-creds", url=http_server.url, username="user", password="s3cret"))

    def offer(path, content):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        return http_server.route(
            path,
            lambda it: Reply(200, text) if it.headers["Authorization"] == BASIC else Reply(401),
        )

    nested = offer("/files/nested.yaml", config_map("nested"))
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    upstream.publish(
        files=base("base", config_map("base", {"is": "tagged"}))
        | {"web/kustomization.yaml": {"resources": ["../base", nested]}}
        | {"extra/kustomization.yaml": component | {"commonAnnotations": {"extra": "yes"}}}
    )
    upstream.git("tag", "v1")
    upstream.publish(files=base("base", config_map("head")))
    kustomization = {
        "resources": [
            f"{url}//web?ref=v1",
            f"{url}//base",
            offer("/install/latest/all", config_map("bare")),
        ],
        "patches": [{"path": offer("/files/patch.yaml", config_map("bare", {"patched": "yes"}))}],
        "configMapGenerator": [{"name": "motd", "files": [offer("/files/motd.txt", "hello")]}],
        "generatorOptions": {"disableNameSuffixHash": True},
    }
    repo.publish(files={"kustomization.yaml": kustomization})
    options = {"components": [f"{url}//extra?ref=v1"]}
    kube.apply(application("shop", namespace, repo.source(kustomize=options)))

    names = [each["name"] for each in settled(kube, "shop")["status"]["resources"]]
    assert sorted(names) == ["bare", "base", "head", "motd", "nested"]
    has_data(kube, "bare", {"patched": "yes"})
    has_data(kube, "motd", {"motd.txt": "hello"})
    assert kube.get("ConfigMap", "base")["metadata"]["annotations"]["extra"] == "yes"
    assert not [it for it in http_server.requests if "Go-http" in (it.headers["User-Agent"] or "")]


def test_a_url_that_gives_a_page_is_a_base(kube, repo, upstream, namespace, http_server):
    upstream.publish(files=base("web", config_map("web")))
    upstream.git("clone", "--bare", ".", upstream.folder.parent / "team/ops")
    upstream.serve_http(http_server, None)
    url = http_server.reply("/team/ops/web", 200, "<html>A folder</html>")
    absent = http_server.reply("/team/absent/web", 404)
    files = {
        "a/kustomization.yaml": {"resources": [url]},
        "b/kustomization.yaml": {"resources": [absent]},
    }
    repo.publish(files=files)
    kube.apply(application("a", namespace, repo.source("a")))
    kube.apply(application("b", namespace, repo.source("b")))
    assert len(settled(kube, "a")["status"]["resources"]) == 1
    words = f"b/kustomization.yaml: resources[0]: {absent}: not found; check the URL; and as a base"
    condition(kube, "b", "ComparisonError", words)


def test_the_project_decides_what_may_be_fetched(kube, repo, upstream, namespace, http_server):
    inner = http_server.reply("/inner.yaml", 200, "{}")
    upstream.publish(files={"web/kustomization.yaml": {"resources": [f"{inner}?token=s3cret"]}})
    entries = {
        "file": {"resources": [inner]},
        "base": {"resources": [f"{http_server.url}/ops.git"]},
        "chart": {"helmCharts": [{"name": "web", "repo": http_server.url}]},
        "nested": {"resources": [f"{upstream.folder.as_uri()}//web"]},
    }
    repo.publish(files={f"{name}/kustomization.yaml": it for name, it in entries.items()})
    project = {"sourceRepos": ["file:///**"], "destinations": [{"server": "*", "namespace": "*"}]}
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "AppProject",
            "metadata": {"name": "default"},
            "spec": project,
        }
    )
    for name in entries:
        kube.apply(application(name, namespace, repo.source(name)))
    for name in entries:
        words = f"spec.sourceRepos does not allow {http_server.url}"
        assert "s3cret" not in condition(kube, name, "ComparisonError", words)
    assert not http_server.requests


def test_build_options_open_the_repository_and_no_more(kube, repo, namespace, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    climb = "../" * 12 + str(tmp_path / "private.txt").lstrip("/")
    plugin = {"apiVersion": "example.com/v1", "kind": "Decrypt", "metadata": {"name": "a"}}
    files = {"common/web.yaml": config_map("web"), "common/motd.txt": "hello"}
    for name, path in {"near": "../common/motd.txt", "far": climb, "root": f"/{climb}"}.items():
        files[f"{name}/kustomization.yaml"] = {
            "resources": ["../common/web.yaml"],
            "configMapGenerator": [{"name": "motd", "files": [path]}],
            "generatorOptions": {"disableNameSuffixHash": True},
        }
    files |= {"plugin/kustomization.yaml": {"generators": ["a.yaml"]}, "plugin/a.yaml": plugin}
    repo.publish(files=files)
    kube.apply(application("near", namespace, repo.source("near")))
    condition(kube, "near", "ComparisonError", "is not in or below")

    build_options(
        kube, "--load-restrictor LoadRestrictionsNone --enable-exec --enable-managedby-label"
    )
    settled(kube, "near")
    has_data(kube, "motd", {"motd.txt": "hello"})
    assert "app.kubernetes.io/managed-by" in kube.get("ConfigMap", "web")["metadata"]["labels"]
    for name in ("far", "root", "plugin"):
        kube.apply(application(name, namespace, repo.source(name)))
    for name in ("far", "root"):
        condition(kube, name, "ComparisonError", "is not in or below")
    condition(kube, "plugin", "ComparisonError", "Sluice refuses --enable-exec")


class MovingRemotes:
    """The set "web", whose one kustomization takes a branch and a file that both move."""

    def __init__(self, kube, folder, upstream, http_server):
        self._kube, self._upstream, self._server = kube, upstream, http_server
        repo = Manifests(folder)
        remotes = [f"{upstream.folder.as_uri()}//web?ref=main", self.move("1")]
        repo.publish(files={"kustomization.yaml": {"resources": remotes}})
        destination = {"server": IN_CLUSTER, "namespace": kube.namespace + "-{{name}}"}
        steps = [step(wave, gates=[{"pause": {}}]) for wave in "ab"]
        generator = listed(first="a", second="b")
        kube.apply(
            application_set(generator, repo.source(), destination, steps, onFailure="Rollback")
        )

    def move(self, edition):
        self._upstream.publish(files=base("web", config_map("base", {"is": edition})))
        text = yaml.safe_dump(config_map("file", {"is": edition}))
        return self._server.reply("/file.yaml", 200, text)

    def look_again(self):
        marks = {"argocd.argoproj.io/application-set-refresh": "true"}
        self._kube.patch("ApplicationSet", "web", {"metadata": {"annotations": marks}})

    def editions(self):
        return "".join(
            self._kube.get("ConfigMap", name, f"{self._kube.namespace}-{app}")["data"]["is"]
            for app in ("first", "second")
            for name in ("base", "file")
        )


def test_every_wave_and_a_rollback_get_what_the_release_pinned(
    kube, controller, sluice, upstream, http_server, tmp_path
):
    remotes = MovingRemotes(kube, tmp_path, upstream, http_server)
    controller.start("--chart-interval=1h")
    release(kube, "Healthy")
    assert remotes.editions() == "1111"

    remotes.move("2")
    remotes.look_again()
    release(kube, "Paused")
    assert remotes.editions() == "2211"

    remotes.move("3")
    sluice("promote", "applicationset/web")
    release(kube, "Paused", words="2")
    wait_for(lambda: remotes.editions() == "2222")

    sluice("abort", "applicationset/web")
    release(kube, "RolledBack")
    assert remotes.editions() == "1111"


def test_a_release_that_was_stored_without_pins_is_not_released_again(
    kube, controller, upstream, http_server, tmp_path
):
    MovingRemotes(kube, tmp_path, upstream, http_server)
    controller.start("--controllers=appset", program=released().sluice)
    stored = release(kube, "Progressing")["id"]
    controller.stop()

    controller.start()
    assert release(kube, "Healthy")["id"] == stored


def test_a_file_that_has_changed_is_not_taken_for_the_pinned_one(
    kube, controller, namespace, http_server, tmp_path
):
    url = http_server.reply("/a.yaml", 200, yaml.safe_dump(config_map("web", {"is": "1"})))
    repo = Manifests(tmp_path)
    repo.publish(files={"kustomization.yaml": {"resources": [url]}})
    controller.start()
    kube.apply(application("web", namespace, repo.source(), automated=None))
    kube.patch("Application", "web", {"operation": {"sync": {}}})
    operation = settled(kube, "web")["status"]["operationState"]["operation"]

    controller.stop()
    http_server.reply("/a.yaml", 200, yaml.safe_dump(config_map("web", {"is": "2"})))
    controller.start(f"--cache-dir={tmp_path / 'empty'}")
    kube.patch("Application", "web", {"operation": operation})
    state = settled(kube, "web", sync="OutOfSync", phase="Error")["status"]["operationState"]
    assert "it has changed since this revision was pinned" in state["message"]
    has_data(kube, "web", {"is": "1"})


def test_a_commit_without_remotes_is_looked_into_once(kube, controller, namespace, tmp_path):
    def jobs(kind):
        return controller.metrics().get(f'sluice_jobs_total{{type="{kind}",outcome="ok"}}', 0)

    repo = Manifests(tmp_path)
    repo.publish(files=base("a", config_map("a")) | base("b", config_map("b")))
    controller.start("--chart-interval=200ms")
    for name in "ab":
        kube.apply(application(name, namespace, repo.source(name)))
        settled(kube, name)
    looks = jobs("git-commit")
    wait_for(lambda: jobs("git-commit") > looks + 2)
    assert jobs("git-remotes") == 1
    info = kube.get("Application", "a")["status"]["operationState"]["operation"]["info"]
    assert not next(it for it in info if it["name"] == "sluice.dev/digests")["value"]
