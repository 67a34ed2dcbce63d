"""An upgrade in the wrong order: today's controller starts while the CRDs are the release's."""

from support import SLUICE, rollout
from support.rollouts import healthy
from support.upgrade import installed_release
from support.upgrade_states import rollouts, sets

STATES = [rollouts.running_plugin_step, sets.set_at_a_pause_gate]


def test_nothing_is_lost_before_the_crds_follow(tmp_path):
    with installed_release(tmp_path) as site:
        site.enter(STATES)
        site.install_roles(SLUICE)
        site.start(SLUICE)
        healthy(site.kube, rollout("newcomer"))
        sets.refresh_set(site.kube, "gated")

        site.install_crds(SLUICE)
        for state in STATES:
            site.finish(state)
