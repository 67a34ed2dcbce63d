"""The harness's controller, under the name that tests import."""

from sluice_sandbox.testing import Controller, check_for_sanitizer_report, sanitizer_options

__all__ = ["Controller", "check_for_sanitizer_report", "sanitizer_options"]
