"""What a script is told of a rollback."""

import pytest

from support import wait_for
from support.waves import ChartInGit, application_set, listed, release, step

pytestmark = pytest.mark.apply_role


def release_two(kube, controller, chart):
    """Returns the commits of the two releases."""
    where = {"name": "in-cluster", "namespace": kube.namespace + "-{{name}}"}
    kube.apply(application_set(listed(test="a"), chart.source(), where, [step("a")]))
    controller.start("--chart-interval=1s")
    first = chart.head
    release(kube, "Healthy", first)
    release(kube, "Healthy", chart.commit())
    return first, chart.head


@pytest.mark.parametrize("kind", ["applicationset", "application", "rollout"])
def test_a_wait_confirms_a_rollback(kube, controller, sluice, tmp_path, kind):
    good, bad = release_two(kube, controller, ChartInGit(tmp_path / "ops", rollout=True))
    target = ["applicationset/web"]
    if kind != "applicationset":
        left_out = {"metadata": {"annotations": {"sluice.dev/leave-out": "true"}}}
        kube.patch("Application", "test", left_out)
        target = ["application/test"]
    if kind == "rollout":
        target, good, bad = ["rollout/web", "-n", f"{kube.namespace}-test"], "1", "2"

    sluice("rollback", *target)
    wait = ["status", *target, "--wait", "--timeout", "1m", "--for-version"]
    sluice(*wait, good)
    sets = kube.list("ReplicaSet", f"{kube.namespace}-test")
    serving = [s["spec"]["template"]["spec"] for s in sets if s["status"].get("availableReplicas")]
    assert "web:1" in {spec["containers"][0]["image"] for spec in serving}
    left = sluice(*wait, bad, check=False)
    assert left.returncode == 1 and "timed out" not in left.stderr, left.stderr


def test_a_promotion_says_that_it_gives_a_rollback_up(kube, controller, sluice, tmp_path):
    release_two(kube, controller, ChartInGit(tmp_path / "ops"))
    ignored = {"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}
    kube.patch("ApplicationSet", "web", {"spec": {"template": ignored}})
    wait_for(lambda: "skip-reconcile" in str(kube.get("Application", "test")["metadata"]))
    sluice("rollback", "applicationset/web")
    release(kube, "RollingBack")
    assert "gives up its rollback" in sluice("promote", "applicationset/web").stdout
    release(kube, "Halted", words="given up")
