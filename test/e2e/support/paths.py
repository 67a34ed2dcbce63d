"""Where the programs under test, and the tools that tests use, are."""

import os
import sys
from pathlib import Path

import pytest

from sluice_sandbox import SandboxError, environment, find_program

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SLUICE_BUILD", CHECKOUT / "build")).resolve()
SLUICE = BUILD / "bin/sluice"

os.environ["SLUICE_BUILD"] = str(BUILD)  # for the fixtures
# For the plugins that tests start, themselves or through the controller.
os.environ["PYTHONPATH"] = str(CHECKOUT / "plugin-sdk/python/src")
os.environ["PATH"] = f"{Path(sys.executable).parent}:{environment()['PATH']}"


def require(program):
    """Returns the path of an optional toolchain. Without it the test is skipped, or in CI fails."""
    try:
        return find_program(program)
    except SandboxError:
        if os.environ.get("CI") == "true":
            pytest.fail(f"{program} is not installed, and CI skips nothing")
        pytest.skip(f"{program} is not installed")
