"""programs/prying_plugin.py as tests configure it, and what this kernel can keep from it."""

import ctypes
import os

import pytest

from .paths import CHECKOUT

PRYING = CHECKOUT / "test/e2e/programs/prying_plugin.py"
LANDLOCK_ABI = ctypes.CDLL(None).syscall(444, None, 0, 1)  # landlock_create_ruleset(VERSION)

needs_landlock = pytest.mark.skipif(LANDLOCK_ABI < 1, reason="this kernel has no Landlock")


def entry(name="acme/prying", location=f"file://{PRYING}", env=(), **keys):
    env = {"PYTHONPATH": os.environ["PYTHONPATH"], **dict(env)}
    return {"name": name, "location": location, "env": env, **keys}


def step(name="acme/prying", attempts=None, **config):
    """attempts maps a label to (verb, operand)."""
    plain = {k: [v, o if isinstance(o, int) else str(o)] for k, (v, o) in (attempts or {}).items()}
    return {"plugin": {"name": name, "config": {"try": plain, **config}}}


def report(release, *steps):
    """Runs the steps in a release, and returns the status that each has saved."""
    release.create(*steps)
    release.start()
    return [each["status"] for each in release.wait_until_healthy()["canary"]["stepPluginStatuses"]]
