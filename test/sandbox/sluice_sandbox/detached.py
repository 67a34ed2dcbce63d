"""Sandboxes that a later command can find and stop."""

import json
import os
import signal
import tempfile
import time
from pathlib import Path

from .errors import SandboxError
from .janitor import started_at
from .places import ROOT
from .processes import DIRECTORY_PREFIX
from .stack import Sandbox

_RECORD = "owner.json"


def register(sandbox: Sandbox) -> None:
    """Makes a sandbox known to registered() and stop()."""
    pid = sandbox.workspace.janitor_pid
    record = {"checkout": str(ROOT), "pid": pid, "started": started_at(pid)}
    (sandbox.directory / _RECORD).write_text(json.dumps(record))


def registered() -> list[Path]:
    """Returns the directories of this user's sandboxes that this copy of the package started."""
    return [
        path.parent
        for path in Path(tempfile.gettempdir()).glob(f"{DIRECTORY_PREFIX}*/{_RECORD}")
        if path.stat().st_uid == os.getuid()
        and json.loads(path.read_text())["checkout"] == str(ROOT)
    ]


def stop(directory: Path) -> None:
    """Returns once the sandbox's processes and its directory are gone."""
    try:
        record = json.loads((directory / _RECORD).read_text())
    except OSError:
        raise SandboxError(f"{directory} is not a running sandbox") from None
    pid, started = record["pid"], record["started"]
    if started_at(pid) != started:
        raise SandboxError(f"{directory} has lost its janitor process: remove it by hand")
    os.kill(pid, signal.SIGTERM)
    while started_at(pid) == started:
        time.sleep(0.02)
