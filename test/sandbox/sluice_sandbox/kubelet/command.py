"""Predicts how a container's command ends, without running it."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

_UNITS = {"": 1.0, "ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_CANNOT_START = 128


@dataclass(frozen=True)
class Outcome:
    seconds: float = 0.0  # infinite for a command that never ends
    exit_code: int = 0


def parse_duration(text: str) -> float:
    """Returns the seconds in "2", "1.5s", "500ms", "3m" or "infinity". Raises ValueError."""
    if text in ("inf", "infinity"):
        return math.inf
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|[smhd]?)", text)
    if not match:
        raise ValueError(f"{text!r} is not a duration")
    return float(match[1]) * _UNITS[match[2]]


def predict(argv: Sequence[str], unknown: Outcome) -> Outcome:
    """Knows sleep, true, false, echo, and `sh -c` of these and exit. The rest is `unknown`."""
    program = PurePosixPath(argv[0]).name if argv else ""
    arguments = list(argv[1:])
    # Outside a shell, exit is no program.
    if program == "exit" or program.startswith("bad-command"):
        return Outcome(exit_code=_CANNOT_START)
    if program in ("true", "echo"):
        return Outcome()
    if program == "false":
        return Outcome(exit_code=1)
    try:
        if program == "sleep":
            return Outcome(sum(map(parse_duration, arguments)))
        if program in ("sh", "bash") and any(re.fullmatch(r"-\w*c\w*", a) for a in arguments):
            script = next((a for a in arguments if not a.startswith("-")), "")
            return _predict_script(script, unknown)
    except ValueError:
        return Outcome(exit_code=1)
    return unknown


def _predict_script(script: str, unknown: Outcome) -> Outcome:
    seconds, exit_code = 0.0, 0
    parts = [";", *re.split(r"(&&|\|\||;|\n)", script)]
    for operator, text in zip(parts[::2], parts[1::2], strict=True):
        if (operator == "&&" and exit_code != 0) or (operator == "||" and exit_code == 0):
            continue
        try:
            argv = shlex.split(text)
        except ValueError:  # the operator was inside quotes
            return unknown
        if argv[:1] == ["exit"]:
            return Outcome(seconds, int(argv[1]) if argv[1:] else exit_code)
        if argv:
            outcome = predict(argv, unknown)
            seconds, exit_code = seconds + outcome.seconds, outcome.exit_code
    return Outcome(seconds, exit_code)
