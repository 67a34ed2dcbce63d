"""Runs `sluice plugin check` and `sluice plugin run`, and reads what they print."""

import os
import re
import subprocess

from .controller import check_for_sanitizer_report, sanitizer_options
from .paths import SLUICE


def plugin(*args, env=None, program=SLUICE):
    done = subprocess.run(
        [program, "plugin", *args],
        env={**os.environ, **sanitizer_options(), **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    check_for_sanitizer_report(done.stderr)
    return done


def failures(done):
    """Returns {check: explanation}."""
    assert done.returncode == 1, done.stdout + done.stderr
    return dict(re.findall(r"^FAIL  (.+?)  +(.*)$", done.stdout, re.M))


def assert_conforms(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^ok    \w+: concurrency", done.stdout, re.M)
    assert done.stdout.endswith(" passed, 0 failed\n")
