"""When the pods of a routed canary go."""

import pytest

from sluice_sandbox.testing.routes import canary_routing
from support.releases import CANARIES
from support.rollouts import images

DELAYS = {"trafficDrainDelay": "3s", "trafficSwitchDelay": "3s"}


@pytest.fixture
def routed(kube, controller):
    routing = canary_routing("nginx", "web", "web.test")
    for each in routing.objects:
        kube.apply(each)
    controller.start(*CANARIES, config=DELAYS)
    return routing.strategy


def test_a_later_release_does_not_prolong_the_stay_of_an_old_one(routed, release, kube, controller):
    limits = {"scaleDownDelaySeconds": 3600, "scaleDownDelayRevisionLimit": 1}
    release.create(canary={**routed, **limits})
    for image in ("web:2", "web:3"):
        release.start(image)
        release.wait_until_healthy()
    controller.settle("Rollout")
    assert images(kube) == {"web:2": 2, "web:3": 2}
