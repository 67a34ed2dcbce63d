"""What a handler logs: at once to stderr, and the last lines into the reply."""

from __future__ import annotations

import logging
import re
import sys
import threading
from collections import deque
from contextvars import ContextVar

_MAX_LINES = 50
_MAX_LINE_LENGTH = 2000
_lock = threading.Lock()


def _clipped(line: str) -> str:
    """Cut between words, because the controller can redact only a whole Secret."""
    if len(line) <= _MAX_LINE_LENGTH:
        return line
    return line[: line.rfind(" ", 0, _MAX_LINE_LENGTH) + 1] + "..."


class Log:
    """The lines of one call."""

    def __init__(self, subject: str = "") -> None:
        self._prefix = f"{subject}: " if subject else ""
        self._lines: deque[str] = deque(maxlen=_MAX_LINES)

    def write(self, text: str) -> None:
        lines = re.findall(r"[^\r\n]+", text.encode(errors="replace").decode())
        with _lock:
            sys.stderr.write("".join(f"{self._prefix}{line}\n" for line in lines))
            sys.stderr.flush()
            self._lines.extend(map(_clipped, lines))

    def lines(self) -> list[str]:
        with _lock:
            return list(self._lines)


current: ContextVar[Log] = ContextVar("sluice_plugin.log")


class LogHandler(logging.Handler):
    """Makes `logging` do what Call.log() does, for the call that the thread is handling.

        logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[LogHandler()])

    Outside a call, a line goes to stderr alone.
    """

    def emit(self, record: logging.LogRecord) -> None:
        try:
            current.get(Log()).write(self.format(record))
        except Exception:
            self.handleError(record)
