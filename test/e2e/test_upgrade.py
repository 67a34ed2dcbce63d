"""What the last release stored carries on under today's controller, and no pod restarts."""

import pytest

from support.upgrade import installed_release
from support.upgrade_states import STATES


@pytest.fixture(scope="module")
def upgraded(request, tmp_path_factory):
    """One release and one upgrade, for all the states that are selected."""
    tests = [test for test in request.session.items if test.module is request.module]
    with installed_release(tmp_path_factory.mktemp("upgrade")) as site:
        site.enter([test.callspec.params["state"] for test in tests])
        site.upgrade()
        yield site


@pytest.mark.parametrize("state", STATES, ids=lambda state: state.__name__)
def test_it_carries_on(upgraded, state):
    upgraded.finish(state)
