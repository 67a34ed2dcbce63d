"""The last release, for the tests of upgrades."""

import pytest

from last_release import MISSING, last_release


def released():
    """Skips the test if the clone lacks the release's commit."""
    return last_release() or pytest.skip(MISSING)
