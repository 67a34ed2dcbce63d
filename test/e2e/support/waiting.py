"""The harness's waiting, under the name that tests import."""

from sluice_sandbox.testing import wait_for

__all__ = ["wait_for"]
