"""Failing a test when a program that was built with a sanitizer reports a fault."""

import re

import pytest

_REPORT = re.compile(r"^.*(?:(?:ERROR|WARNING): \w+Sanitizer|: runtime error: )", re.M)


def sanitizer_options() -> dict[str, str]:
    return {"UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1"}


def check_for_sanitizer_report(output: str) -> None:
    __tracebackhide__ = True
    if report := _REPORT.search(output):
        pytest.fail(output[report.start() :][:8000], pytrace=False)
