"""An API server that answers 429 for one kind."""

import pytest

from support import Reply, rollout, wait_for
from support.api_proxy import ApiProxy
from support.rollouts import (
    HALF_THEN_PAUSE,
    healthy,
    images,
    set_image,
    take_template_from_deployment,
)


class ThrottlingProxy(ApiProxy):
    """Attributes: throttled is the resource that gets 429, and refused how often it has."""

    throttled = None
    refused = 0

    def _answer(self, request):
        if self.throttled not in request.path.split("/"):
            return super()._answer(request)
        self.refused += 1
        return Reply(429, "slow down", {"Retry-After": "60"})


@pytest.mark.parametrize("resource", ["events", "analysistemplates"])
def test_a_429_for_one_kind_delays_neither_an_abort_nor_the_lease(
    sandbox, kube, controller, sluice, resource
):
    def renewed():
        return kube.get("Lease", "sluice")["spec"]["renewTime"]

    with ThrottlingProxy(sandbox.cluster, controller) as proxy:
        controller.start("--controllers=rollout", "--leader-elect")
        healthy(kube, rollout("web", replicas=2, steps=[{"setWeight": 50}, {"pause": {}}]))
        stable = images(kube)
        set_image(kube, "web:bad")
        kube.wait_for("Rollout", "web", phase="Paused")

        proxy.throttled = resource
        kube.apply(rollout("new", steps=[{"analysis": {"templates": [{"templateName": "t"}]}}]))
        wait_for(lambda: proxy.refused)
        before = renewed()
        sluice("abort", "rollout/web")
        wait_for(lambda: images(kube) == stable, timeout=30)
        wait_for(lambda: renewed() != before, timeout=30)
        assert proxy.refused == 1
        controller.stop()


@pytest.mark.parametrize("resource", ["analysisruns", "services"])
def test_a_controller_starts_work_although_one_of_its_own_kinds_does_not_load(
    sandbox, kube, controller, sluice, resource
):
    with ThrottlingProxy(sandbox.cluster, controller) as proxy:
        controller.start("--controllers=rollout,analysis")
        healthy(kube, rollout("web", replicas=2, steps=HALF_THEN_PAUSE))
        stable = images(kube)
        set_image(kube, "web:bad")
        kube.wait_for("Rollout", "web", phase="Paused")
        controller.kill()

        proxy.throttled = resource
        sluice("abort", "rollout/web")
        controller.restart(wait=False)
        wait_for(lambda: images(kube) == stable, timeout=30)
        assert f"still waiting for the list of {resource}" in controller.log()
        controller.stop()


@pytest.mark.parametrize("resource", ["analysisruns", "deployments"])
def test_an_abort_goes_on_without_a_kind_that_does_not_load(
    sandbox, kube, controller, sluice, resource
):
    manifest = rollout("web", replicas=2, steps=HALF_THEN_PAUSE)
    with ThrottlingProxy(sandbox.cluster, controller) as proxy:
        controller.start("--controllers=rollout")
        healthy(kube, take_template_from_deployment(kube, manifest))
        stable = images(kube)
        set_image(kube, "web:bad", kind="Deployment")
        kube.wait_for("Rollout", "web", phase="Paused")
        controller.kill()

        proxy.throttled = resource
        sluice("abort", "rollout/web")
        controller.restart(wait=False)
        wait_for(lambda: images(kube) == stable, timeout=15)
        cause = f"the API server has yet to list {resource}"
        kube.wait_for("Rollout", "web", lambda web: cause in web["status"]["message"])
        controller.stop()
