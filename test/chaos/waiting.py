"""Every wait has an end."""

import time
from collections.abc import Callable

PATIENCE_SECONDS = 300.0


class Finding(Exception):
    """Something went wrong that no fault excuses. The text is meant for people."""


def comes_true(condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def wait_for(condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS) -> None:
    if not comes_true(condition, seconds):
        raise Finding(f"waited {seconds:.0f} s for {what}")
