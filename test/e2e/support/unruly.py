"""programs/unruly_plugin.py as tests configure it and look at what it did."""

import json
import shlex
from pathlib import Path

from .paths import CHECKOUT

UNRULY = CHECKOUT / "test/e2e/programs/unruly_plugin.py"


class Unruly:
    def __init__(self, folder, name="acme/unruly"):
        self.name = name
        self.journal = folder / f"{name.replace('/', '-')}.journal"

    def argv(self, *args):
        return [str(UNRULY), "--journal", str(self.journal), *map(str, args)]

    def entry(self, *args, **keys):
        """Returns its entry for the ConfigMap."""
        program, *args = self.argv(*args)
        return {"name": self.name, "location": f"file://{program}", "args": args, **keys}

    def script(self, *args):
        """Returns a shell wrapper that stays between the controller and the plugin."""
        return f"#!/bin/sh\n{shlex.join(self.argv(*args))}\nexit\n".encode()

    def step(self, do="succeed", **config):
        config = {k: str(v) if isinstance(v, Path) else v for k, v in config.items()}
        return {"plugin": {"name": self.name, "config": {"do": do, **config}}}

    def answering(self, phase, undo="succeed", **fields):
        """Returns a step whose every Run gets the same StepResponse."""
        return self.step("answer", undo=undo, **{"with": {"phase": f"PHASE_{phase}", **fields}})

    def events(self, *kinds):
        lines = self.journal.read_text().split("\n")[:-1] if self.journal.exists() else []
        return [event for event in map(json.loads, lines) if not kinds or event["event"] in kinds]

    def pids(self):
        return [event["pid"] for event in self.events("start")]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def write_program(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
    return path
