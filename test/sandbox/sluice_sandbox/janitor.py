"""Removes a sandbox once its owner is gone. Usage: janitor.py DIRECTORY

The owner writes lines to standard input: the id of each process group that it starts, "close"
to have everything removed now, or "detach" to have it kept past the end of the input. SIGTERM
removes it at any time.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path


def started_at(pid: int) -> str | None:
    """Returns a live process's start time, which tells it from a later one with its id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]


def follow_owner(groups: dict[int, str]) -> None:
    detached = False
    for line in map(str.strip, sys.stdin):
        if line == "close":
            return
        if line == "detach":
            detached = True
        elif started := started_at(int(line)):
            groups[int(line)] = started
    if detached:
        signal.pause()


def remove(groups: dict[int, str], directory: str) -> None:
    for pid, started in groups.items():
        if started_at(pid) == started:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
    while any(started_at(pid) == started for pid, started in groups.items()):
        time.sleep(0.01)
    shutil.rmtree(directory, ignore_errors=True)


def main() -> None:
    groups: dict[int, str] = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        follow_owner(groups)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        remove(groups, sys.argv[1])


if __name__ == "__main__":
    main()
