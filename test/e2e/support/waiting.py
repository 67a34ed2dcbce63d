"""Waiting on conditions."""

import inspect
import time

import pytest

from sluice_sandbox import ApiError

# Functions that fail the test when waiting has become pointless: a controller has crashed.
guards = set()


def wait_for(condition, what=None, timeout=90):
    """Polls until condition() returns a true value, and returns that.

    A failed assertion, a missing key, index or object, and a refused connection all mean "not
    yet". The last of them is shown if the time runs out.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    delay = 0.02
    while True:
        try:
            if last := condition():
                return last
        except (AssertionError, LookupError, ConnectionError, ApiError) as error:
            last = error
        for guard in tuple(guards):  # a server's thread may wait too
            guard()
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s for {what or _source(condition)}\nlast saw: {last!r}")
        time.sleep(delay)
        delay = min(delay * 1.5, 0.25)


def _source(function):
    return inspect.getsource(function).strip()
