"""The harness's client, under the name that tests import."""

from sluice_sandbox.testing import Client, Remote

__all__ = ["Client", "Remote"]
