"""The `sluice` command, as a person would run it."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..processes import environment
from .sanitizers import check_for_sanitizer_report, sanitizer_options


class Command:
    def __init__(self, program: Path, kubeconfig: Path) -> None:
        self.program = program
        self._env = {**environment(), **sanitizer_options(), "KUBECONFIG": str(kubeconfig)}

    def __call__(
        self,
        *args: str | Path,
        check: bool = True,
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
        **options: Any,
    ) -> subprocess.CompletedProcess[str]:
        """With check, fails the test unless it exits with 0. options go to subprocess.run()."""
        __tracebackhide__ = True
        done = subprocess.run(
            [self.program, *args],
            env={**self._env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
            **options,
        )
        check_for_sanitizer_report(done.stderr)
        assert not check or done.returncode == 0, f"{done.args}:\n{done.stdout}{done.stderr}"
        return done
