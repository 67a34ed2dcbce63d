"""`sluice rollback`, and how a set's abort and retry reach its canaries."""

import json

import pytest

from support import Reply, wait_for
from support.applications import NO_RETRY, application, settled
from support.manifests import rollout
from support.rollbacks import VERSION, canary, images, install, refusal, upgrade
from support.waves import ChartInGit, application_set, listed, release, step

pytestmark = pytest.mark.apply_role

FOLLOWS = {"argocd-image-updater.argoproj.io/chart-version": "~1"}


def test_a_set_goes_back_past_its_gates_and_only_a_newer_version_goes_on(
    controller, kube, charts, waves, sluice
):
    controller.start("--chart-interval", "1s")
    waves.create({"pause": {}})
    assert "no earlier release has succeeded" in refusal(sluice, "rollback", "appset/web")
    waves.start("1.1.0")
    waves.wait_for_message("waiting for a person")
    waves.promote()
    waves.wait_until_healthy()
    kube.patch("ApplicationSet", "web", {"metadata": {"annotations": FOLLOWS}})

    assert "sluice rollback applicationset/web" in refusal(sluice, "rollback", "app/web-staging")
    assert "no release that is kept" in refusal(sluice, "rollback", "appset/web", "--to", "0.9.0")
    assert "run it already" in refusal(sluice, "rollback", "appset/web", "--to", "1.1.0")
    done = sluice("rollback", "appset/web", "--reason", "checkout fails")
    assert "rolling back to web 1.0.0" in done.stdout
    waves.wait_for_message("a person asked")
    assert "Name a release with --to" in refusal(sluice, "rollback", "appset/web")
    waves.wait_until_rolled_back()
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}
    wait_for(lambda: "ChartRefused" in [event["reason"] for event in kube.events("web")])

    values = {"spec": {"source": {"helm": {"values": "colour: green"}}}}
    kube.patch("ApplicationSet", "web", {"spec": {"template": values}})
    waves.wait_for_message("1.1.0 is not released again")
    controller.restart()
    waves.wait_until_rolled_back()
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}

    charts.push("web", "1.1.1", {"version.yaml": VERSION})
    waves.wait_for_message("waiting for a person")
    assert waves.versions() == {"staging": "1.1.1", "production": "1.0.0"}
    sluice("rollback", "appset/web", "--to", "web=1.0.0")
    waves.wait_until_rolled_back()
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}


@pytest.fixture
def cart(controller, kube, charts, sluice):
    """An Application that heals itself, and has released 1.0.0 and then 1.1.0 of a canary."""
    controller.start("--chart-interval", "1s")
    url = charts.push("cart", "1.0.0", canary("1.0.0"))
    charts.push("cart", "1.1.0", canary("1.1.0"))
    kube.apply(application("cart", kube.namespace, {"repoURL": url, "targetRevision": "1.0.0"}))
    settled(kube, "cart")
    kube.patch("Application", "cart", {"metadata": {"annotations": FOLLOWS}})
    kube.wait_for("Rollout", "cart", phase="Paused")
    sluice("promote", "rollout/cart")
    sluice("status", "application/cart", "--wait", "--for-version", "1.1.0")


@pytest.mark.usefixtures("cart")
def test_an_application_goes_back_without_steps_and_heals_itself_there(kube, charts, sluice):
    sluice("rollback", "application/cart")
    settled(kube, "cart", sync="OutOfSync")
    assert images(kube, "cart") == {"web:1.0.0"}
    assert "sluice retry application/cart" in refusal(sluice, "sync", "application/cart")
    assert "RolledBack" in refusal(sluice, "status", "application/cart", "--wait")

    kube.patch("Rollout", "cart", {"spec": {"replicas": 5}})
    kube.wait_for("Rollout", "cart", lambda it: it["spec"]["replicas"] == 2)
    assert images(kube, "cart") == {"web:1.0.0"}

    charts.push("cart", "1.1.1", canary("1.1.1"))
    kube.wait_for("Rollout", "cart", phase="Paused")
    sluice("promote", "rollout/cart")
    sluice("status", "application/cart", "--wait", "--for-version", "1.1.1")
    history = json.loads(sluice("history", "application/cart", "-o", "json").stdout)
    assert [(each["versions"][0]["version"], each["outcome"]) for each in history] == [
        ("1.1.1", "succeeded"),
        ("1.0.0", "succeeded"),
        ("1.1.0", "rolled back"),
        ("1.0.0", "succeeded"),
    ]


@pytest.mark.usefixtures("cart")
def test_self_heal_does_not_undo_the_rollback_of_a_rollout(controller, kube, sluice):
    sluice("rollback", "rollout/cart", "--to", "1.0.0")
    assert "RolledBack" in refusal(sluice, "status", "rollout/cart", "--wait")
    settled(kube, "cart", health="Degraded")
    sluice("sync", "application/cart")
    controller.restart()
    settled(kube, "cart", health="Degraded")
    controller.settle("Rollout", "cart")
    assert images(kube, "cart") == {"web:1.0.0"}

    sluice("retry", "rollout/cart")
    kube.wait_for("Rollout", "cart", phase="Paused")


def test_a_rollout_goes_back_past_a_canary_that_failed(kube, release, sluice):
    release.create({"pause": {}})
    release.start("web:3")
    release.wait_until_paused()
    release.abort()
    release.wait_until_aborted()
    release.start("web:2")
    release.wait_until_paused()
    release.promote()
    release.wait_until_healthy()

    assert "2 is both an id and a version" in refusal(sluice, "rollback", "ro/web", "--to", "2")
    assert "rolling back to web 1 (id 1)" in sluice("rollback", "ro/web").stdout
    release.wait_for_message("RolledBack")
    assert images(kube, "web") == {"web:1"}


@pytest.mark.parametrize("kind", ["RollingSync", "RollingUpdate"])
def test_an_abort_and_a_retry_reach_a_canary_in_another_cluster(
    sandbox, controller, controllers, kube, remotes, sluice, tmp_path, kind
):
    (east,) = remotes("east")
    kube.apply(east.secret())
    chart, target = ChartInGit(tmp_path / "ops", rollout=True, pause="1h"), kube.namespace

    def apply():
        source, destination = chart.source(targetRevision=chart.head), {"name": "east"}
        destination["namespace"] = target
        kube.apply(application_set(listed(a="1"), source, destination, [step("1")], kind=kind))

    def canary_is(phase):
        east.kube.wait_for("Rollout", "web", namespace=target, phase=phase)

    controller.start()
    controllers(sandbox.clusters["east"]).start("--controllers=rollout")
    apply()
    release(kube, "Healthy")
    chart.commit()
    apply()
    canary_is("Paused")
    sluice("abort", "applicationset/web")
    canary_is("Degraded")
    wait_for(lambda: images(east.kube, "web", target) == {"web:1"})

    sluice("retry", "applicationset/web")
    canary_is("Paused")
    release(kube, "Progressing", words="Suspended")


def test_a_rollback_that_fails_says_so_and_can_be_repeated(controller, kube, charts, sluice):
    def templates(version):
        return {"version.yaml": VERSION + "immutable: true" * (version == "1.1.0")}

    once = NO_RETRY
    install(controller, kube, charts, ["1.0.0", "1.1.0"], templates, syncPolicy=once)
    upgrade(kube, sluice, "1.1.0")
    sluice("rollback", "application/web")
    settled(kube, "web", sync=None, phase="Failed")
    shown = sluice("status", "application/web", check=False).stdout
    for words in ("Failed", "the rollback to 1.0.0 failed", "immutable", "sluice rollback appl"):
        assert words in "\n".join(shown.splitlines()[:3])

    kube.delete("ConfigMap", "web")
    assert "rolling back to web 1.0.0" in sluice("rollback", "application/web").stdout
    settled(kube, "web", sync="OutOfSync")


def test_a_bare_rollback_passes_over_what_was_left_before(controller, kube, charts, sluice):
    versions = ["1.0.0", "1.1.0", "1.2.0", "1.3.0"]
    install(controller, kube, charts, versions, lambda _: {"version.yaml": VERSION})
    for version in versions[1:]:
        upgrade(kube, sluice, version)
    sluice("rollback", "application/web", "--to", "1.1.0")
    settled(kube, "web", sync="OutOfSync")
    upgrade(kube, sluice, "1.1.0")
    sluice("sync", "application/web")
    settled(kube, "web")
    history = json.loads(sluice("history", "application/web", "-o", "json").stdout)
    left = [each["versions"][0]["version"] for each in history if each["outcome"] == "rolled back"]
    assert left == ["1.3.0", "1.2.0"]
    assert "rolling back to web 1.0.0" in sluice("rollback", "application/web").stdout


def test_a_rollouts_rollback_outlasts_a_replace_and_is_told_as_one(
    controller, kube, charts, sluice, http_server
):
    def templates(version):
        return {"rollout.yaml": rollout("web", image=f"web:{version}")}

    url = http_server.route("/notices", Reply())
    receiver = {"url": url, "kinds": ["Rollout"], "phases": ["RolledBack", "Degraded"]}
    config = {"notifications": [receiver]}
    install(
        controller, kube, charts, ["1.0.0", "1.1.0"], templates, config, options=["Replace=true"]
    )
    upgrade(kube, sluice, "1.1.0")
    sluice("rollback", "rollout/web")
    assert wait_for(lambda: http_server.requests)[0].json()["phase"] == "RolledBack"

    kube.patch("Rollout", "web", {"spec": {"replicas": 3}})
    kube.wait_for("Rollout", "web", lambda it: it["spec"]["replicas"] == 2, phase="Degraded")
    controller.settle("Rollout", "web")
    assert images(kube, "web") == {"web:1.0.0"}
