"""Waiting on conditions."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

import pytest

from ..kube import ApiError

TIMEOUT = 90.0  # seconds
_T = TypeVar("_T")

# Functions that fail the test when waiting has become pointless: a controller has crashed.
guards: set[Callable[[], None]] = set()


def wait_for(
    condition: Callable[[], _T | None],
    what: str | None = None,
    timeout: float = TIMEOUT,
    interval: float = 0.25,
) -> _T:
    """Polls until condition() returns a true value, and returns that.

    A failed assertion, a missing key, index or object, and a refused connection all mean "not
    yet". The last of them is shown if the time runs out. Polls begin quickly, and slow down to
    one in `interval` seconds.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    delay = interval / 12
    last: object
    while True:
        try:
            if value := condition():
                return value
            last = value
        except (AssertionError, LookupError, ConnectionError, ApiError) as error:
            last = error
        for guard in tuple(guards):  # a server's thread may wait too
            guard()
        if time.monotonic() > deadline:
            pytest.fail(
                f"waited {timeout:g} s for {what or _source(condition)}\nlast saw: {last!r}"
            )
        time.sleep(delay)
        delay = min(delay * 1.5, interval)


def _source(function: Callable[[], object]) -> str:
    return inspect.getsource(function).strip()
