"""The harness's charts, under the name that tests import."""

from sluice_sandbox.testing import Charts, write_chart

__all__ = ["Charts", "write_chart"]
