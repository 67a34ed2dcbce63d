"""An API server that answers 429 for one kind."""

import pytest

from support import Reply, rollout, wait_for
from support.api_proxy import ApiProxy
from support.rollouts import healthy, images, set_image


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
