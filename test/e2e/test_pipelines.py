"""What a pipeline does: push a chart, wait for that version, and promote one named gate."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import wait_for

FOLLOWS = {"metadata": {"annotations": {"argocd-image-updater.argoproj.io/chart-version": "~1"}}}
VERSION = {
    "version.yaml": """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "{{ .Release.Name }}"}
        data: {version: "{{ .Chart.Version }}"}
        """
}


@pytest.fixture
def wait_for_version(sluice):
    def wait(version, *flags, of="applicationset/web"):
        return sluice("status", of, "--wait", "--for-version", version, *flags, check=False)

    return wait


def test_a_wait_follows_its_own_version(controller, kube, charts, waves, sluice, wait_for_version):
    controller.start("--chart-interval", "1s")
    waves.create({"pause": {}}, on_failure="Rollback")
    kube.patch("ApplicationSet", "web", FOLLOWS)
    early = wait_for_version("1.1.0", "--timeout", "1s")
    assert early.returncode == 1
    assert "timed out: web is Waiting: version 1.1.0 has not been seen yet" in early.stderr

    with ThreadPoolExecutor() as pool:
        bad, fix = (pool.submit(wait_for_version, version) for version in ("1.1.0", "1.1.1"))
        charts.push("web", "1.1.0", VERSION)
        waves.wait_for_message("waiting for a person")
        waves.abort()
        assert (bad.result().returncode, "RolledBack" in bad.result().stderr) == (1, True)

        charts.push("web", "1.1.1", VERSION)
        waves.wait_for_message("waiting for a person")
        assert not fix.done()
        sluice("promote", "applicationset/web", "--wave", "1", "--gate", "1")
        assert fix.result().returncode == 0
    assert waves.versions() == {"staging": "1.1.1", "production": "1.1.1"}
    assert wait_for_version("1.1.1", of="application/web-production").returncode == 0

    charts.push("web", "2.0.0", VERSION)
    assert "version 2.0.0 is passed over: outside the" in wait_for_version("2.0.0").stderr
    assert wait_for_version("1.1.0").returncode == 1


def test_a_set_without_waves_has_a_version_too(controller, kube, waves, wait_for_version):
    waves.create()
    automated = {"spec": {"syncPolicy": {"automated": {}}}}
    kube.patch("ApplicationSet", "web", {"spec": {"strategy": None, "template": automated}})
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait_for_version, "1.1.0")
        waves.start("1.1.0")
        assert waiting.result().returncode == 0
    assert waves.versions() == {"staging": "1.1.0", "production": "1.1.0"}


def test_of_two_people_who_promote_one_step_only_one_does(release, sluice, wait_for_version):
    release.create({"pause": {}}, {"pause": {"duration": "1h"}})
    release.start("web:2")
    release.wait_until_paused()
    assert "sluice promote rollout/web -n " in sluice("status", "rollout/web").stdout

    def promote(step):
        return sluice("promote", "rollout/web", "--step", step, check=False)

    with ThreadPoolExecutor() as pool:
        assert sorted(done.returncode for done in pool.map(promote, "11")) == [0, 1]
    wait_for(lambda: release.status["currentStepIndex"] == 1)
    assert promote("2").returncode == 0
    assert wait_for_version("web=2", of="rollout/web").returncode == 0


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("promote ro/web --step 0", "--step must be a number, counted from 1"),
        ("promote appset/web --wave 1", "--wave and --gate go together"),
        ("promote ro/web --step 1 --resume", "give only one of"),
        ("promote ro/web --step 1 --full", "--full passes all"),
        ("status ro/web --for-version 1", "--for-version needs --wait"),
        ("status ro/web --wait --for-version=", "--for-version names no version"),
    ],
)
def test_misuse(sluice, args, words):
    done = sluice(*args.split(), check=False)
    assert (done.returncode, words in done.stderr) == (2, True)
