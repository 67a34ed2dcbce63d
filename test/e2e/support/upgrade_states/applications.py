"""Applications: in the middle of a sync, at rest, and with a chart version that was refused."""

from ..applications import (
    Manifests,
    application,
    deployment,
    job,
    refresh,
    set_version,
    settled,
)
from ..manifests import rollout
from ..registries import UPDATER, chart_state, wait_for_chart
from ..waiting import wait_for
from .pods import pods, steer, wait_for_pods

CHART = {"rollout.yaml": rollout(image="web:{{ .Chart.Version }}")}
FOLLOWING = {f"{UPDATER}chart-version": "^1"}


def repository(site, name):
    (site.folder / name).mkdir()
    return Manifests(site.folder / name)


def destination(site, name):
    """Makes an Application's namespace, and returns a client in it."""
    namespace = f"{site.kube.namespace}-{name}"
    site.kube.create_namespace(namespace)
    return site.kube.within(namespace)


def syncs(kube, name):
    """Returns what changes with every sync."""
    app = kube.get("Application", name)
    status = app["status"]
    history = [entry["id"] for entry in status.get("history", [])]
    return "operation" in app, status["operationState"]["startedAt"], history


def look_at_the_registry(kube, charts, name, kind):
    """Returns the chart's record from a new listing, which a version outside ^1 gives away."""
    charts.push("web", "2.0.0", CHART)

    def has_seen_it(obj):
        return any(each["version"] == "2.0.0" for each in chart_state(obj)["passedOver"])

    return chart_state(kube.wait_for(kind, name, has_seen_it))


def application_in_a_sync_with_hooks(site):
    kube, name = site.kube, "hooks"
    there, repo = destination(site, name), repository(site, name)
    commit = repo.publish(
        job("prepare", hook="PreSync"),
        deployment("db"),
        job("migrate", {"run-for": "1h"}, hook="Sync", sync_wave=1),
        deployment("web", sync_wave=2),
        job("smoke", hook="PostSync"),
    )
    kube.apply(application(name, there.namespace, repo.source()))
    wait_for_pods(there, "migrate", "job:1")
    before = {each: pods(there, each) for each in ("prepare", "db", "migrate")}
    _, started, _ = syncs(kube, name)
    yield
    refresh(kube, name)
    assert there.find("Deployment", "web") is None
    steer(there, "migrate", "run-for", "0s")
    state = settled(kube, name, commit)["status"]["operationState"]
    assert state["startedAt"] == started
    done = {each["name"] for each in state["syncResult"]["resources"]}
    assert done == {"prepare", "db", "migrate", "web", "smoke"}
    assert {each: pods(there, each) for each in before} == before
    assert len(pods(there, "smoke")) == 1


def synced_application(site):
    kube, name = site.kube, "synced"
    there, repo = destination(site, name), repository(site, name)
    commit = repo.publish(deployment("web"), deployment("spare"))
    kube.apply(application(name, there.namespace, repo.source()))
    settled(kube, name, commit)
    before, synced = pods(there, "web"), syncs(kube, name)
    yield
    refresh(kube, name)
    settled(kube, name, commit)
    assert syncs(kube, name) == synced
    settled(kube, name, repo.publish(deployment("web")))
    wait_for(lambda: there.find("Deployment", "spare") is None, "the release's object to be pruned")
    assert pods(there, "web") == before


def chart_with_random_values(site):
    kube, name = site.kube, "random"
    there, charts = destination(site, name), site.charts(name)
    secret = """
        {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
        apiVersion: v1
        kind: Secret
        metadata: {name: db, labels: {found: "{{ not (empty $old) }}"}}
        stringData: {password: "x{{ randAlphaNum 12 }}"}
    """
    files = {"db.yaml": secret, "web.yaml": deployment("web", "web:{{ randNumeric 12 }}")}
    source = {"repoURL": charts.push("web", "1.0.0", files), "targetRevision": "1.0.0"}
    kube.apply(application(name, there.namespace, source))
    settled(kube, name)
    before = pods(there, "web"), there.get("Secret", "db"), syncs(kube, name)
    yield
    refresh(kube, name)
    settled(kube, name)
    assert (pods(there, "web"), there.get("Secret", "db"), syncs(kube, name)) == before


def chart_version_that_a_person_set_back(site):
    kube, name = site.kube, "set-back"
    there, charts = destination(site, name), site.charts(name)
    source = {"repoURL": charts.push("web", "1.0.0", CHART), "targetRevision": "1.0.0"}
    charts.push("web", "1.1.0", CHART)
    app = application(name, there.namespace, source)
    app["metadata"]["annotations"] = FOLLOWING
    kube.apply(app)
    wait_for_pods(there, "web", "web:1.1.0", "web:1.1.0")
    set_version(kube, "1.0.0", name)
    wait_for_chart(kube, name, version="1.0.0", refused="1.1.0")
    before = wait_for_pods(there, "web", "web:1.0.0", "web:1.0.0")
    settled(kube, name)
    yield
    record = look_at_the_registry(kube, charts, name, "Application")
    assert (record["version"], list(record["refused"])) == ("1.0.0", ["1.1.0"])
    assert pods(there, "web") == before
    site.sluice("chart", "allow", f"application/{name}", "1.1.0")
    wait_for_pods(there, "web", "web:1.1.0", "web:1.1.0")
