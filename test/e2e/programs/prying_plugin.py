#!/usr/bin/env python3
"""A step plugin that tries what its config names, and reports in its status what came of each."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from sluice_plugin import Call, Plugin, Reply, Step, serve


def connect(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)


def use_temporary_files(text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (Path.home() / "note").write_text(text)
        return (Path.home() / "note").replace(Path(folder, "note")).read_text()


ATTEMPTS: dict[str, Any] = {
    "read": lambda path: Path(path).read_text(errors="replace")[:200],
    "open": lambda path: open(path, "rb").close(),
    "list": lambda path: len(os.listdir(path)),
    "write": lambda path: Path(path).write_text("changed"),
    "link": lambda path: os.link(path, Path.home() / "link"),
    "signal": lambda pid: os.kill(pid, 0),
    "connect": connect,
    "get": lambda url: urllib.request.urlopen(url).read().decode(),
    "resolve": socket.gethostbyname,
    "shell": lambda line: subprocess.check_output(["bash", "-c", line], text=True),
    "temporary": use_temporary_files,
    "lock": lambda _: multiprocessing.Lock().acquire(),
    "variable": lambda name: os.environ.get(name, "unset"),
}


def attempt(verb: str, operand: Any) -> Any:
    try:
        return ATTEMPTS[verb](operand)
    except OSError as error:
        denied = isinstance(error, PermissionError) or verb == "link"
        return "denied" if denied else repr(error)


def run(call: Call, step: Step) -> Reply:
    found = {name: attempt(*what) for name, what in step.config.get("try", {}).items()}
    if code := step.config.get("run"):
        subprocess.run([sys.executable, "-c", code], check=True, start_new_session=True)
    if code := step.config.get("do"):
        exec(code)
    print("found", json.dumps(found), flush=True)
    step.status.update(pid=os.getpid(), folder=os.environ["PLUGIN_UNIX_SOCKET_DIR"], found=found)
    return Reply.successful(json.dumps(found))


serve(Plugin(type="prying", step_run=run))
