"""Child processes that do not outlive their owner, and the ports and programs that they need."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from . import tools
from .errors import SandboxError
from .places import IN_CHECKOUT, PACKAGE, search_path

DIRECTORY_PREFIX = "sluice-sandbox-"
START_TIMEOUT = 180.0  # seconds; generous, because test machines are often overloaded

_port_claims: list[socket.socket] = []

# For the control plane: a sixth less processor time, for some 300 MiB more memory.
LAZY_GO_GC = {"GOGC": "400"}


def environment() -> dict[str, str]:
    """Returns our environment, with the fetched tools on PATH and no proxy for loopback."""
    env = {**os.environ, "PATH": search_path()}

    def prepend(name: str, separator: str, *values: str) -> None:
        env[name] = separator.join(value for value in (*values, env.get(name)) if value)

    if IN_CHECKOUT:
        prepend("PYTHONPATH", ":", str(PACKAGE.parent))
    for name in ("NO_PROXY", "no_proxy"):
        prepend(name, ",", "127.0.0.1", "localhost")
    return env


def find_program(name: str | Path) -> str:
    """Returns a program's path. One of the sandbox's own tools is fetched if it is missing."""
    if name in tools.TOOLS:
        tools.provide(str(name))
    path = tools.locate(name)
    if path is None:
        advice = "run scripts/setup" if IN_CHECKOUT else "install it, or put it on PATH"
        raise SandboxError(f"{name} is not installed: {advice}")
    return path


def run(
    program: str | Path,
    *args: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> str:
    """Runs a program to its end and returns its output. Raises with its errors if it fails."""
    done = subprocess.run(
        [find_program(program), *args],
        env={**environment(), **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise SandboxError(f"{program} {' '.join(map(str, args))}: {done.stderr.strip()}")
    return done.stdout


def http_get(url: str) -> bytes:
    """Reads a loopback URL, whatever proxy the environment names."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=30) as response:
        return bytes(response.read())


def free_port() -> int:
    """Returns a loopback port that no other sandbox is given while this process lives.

    It lies below the kernel's ephemeral range, so no outgoing connection takes it either in the
    seconds that a server may need to bind it.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0{DIRECTORY_PREFIX}port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port


class Process:
    """A program in a session of its own, with its output appended to the file `log`."""

    def __init__(self, argv: Sequence[str | Path], log: Path, env: Mapping[str, str]) -> None:
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [find_program(argv[0]), *argv[1:]],
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def wait_until(self, ready: Callable[[], object]) -> None:
        """Polls until ready() returns a true value. An OSError from it means "not yet"."""
        deadline = time.monotonic() + START_TIMEOUT
        while self.running and time.monotonic() < deadline:
            with suppress(OSError):
                if ready():
                    return
            time.sleep(0.1)
        fate = "did not become ready" if self.running else f"exited with {self.popen.returncode}"
        raise SandboxError(f"{self.log.stem} {fate}:\n{self.log_tail()}")

    def log_tail(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])

    def kill(self) -> None:
        """Kills the program and whatever is in its process group."""
        if self.running:
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Workspace:
    """A temporary directory and processes, all of which go when this process does.

    That holds for SIGKILL too, because the removal is the job of another process: janitor.py.
    """

    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix=DIRECTORY_PREFIX))
        self._processes: list[Process] = []
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", PACKAGE / "janitor.py", self.directory],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            bufsize=0,
        )

    @property
    def janitor_pid(self) -> int:
        return self._janitor.pid

    def spawn(
        self, name: str, argv: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> Process:
        """Starts a program in the directory, where it logs to NAME.log. env adds to ours."""
        process = Process(argv, self.directory / f"{name}.log", {**environment(), **(env or {})})
        self._tell_janitor(str(process.popen.pid))
        self._processes.append(process)
        return process

    def detach(self) -> None:
        """Lets it all outlive this process, until the janitor gets SIGTERM."""
        self._tell_janitor("detach")

    def close(self) -> None:
        """Ends the processes and removes the directory. May be called again."""
        for process in reversed(self._processes):
            process.kill()
        with suppress(BrokenPipeError, ValueError):
            self._tell_janitor("close")
        self._janitor.communicate()

    def _tell_janitor(self, line: str) -> None:
        assert self._janitor.stdin is not None
        self._janitor.stdin.write(f"{line}\n".encode())
