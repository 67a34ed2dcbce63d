"""`sluice controller` under the shipped RBAC, and what can be seen of it from outside."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from judge.level import Footprint
from manifests import HOME
from plot import ROUTERS
from sluice_sandbox import Cluster, Object, Process, Relay, Sandbox, free_port, http_get
from waiting import Finding, wait_for

_USER = f"system:serviceaccount:{HOME}:sluice"
_IDENTITY = ("namespace.yaml", "rbac.yaml", "apply-role/role.yaml")
_PLUGINS = ("web", "webhook", "gateway-api", *ROUTERS[1:])
_GRPC_THREADS = (
    *("default-executo", "resolver-execut", "grpc_global_tim"),
    *("event_engine", "timer_manager"),
)
_REPORT = re.compile(r"^.*(?:(?:ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: )", re.M)

# An isolated plugin can write no file, so all reports go to the logs.
SANITIZER_ENV = {
    "ASAN_OPTIONS": "detect_leaks=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"suppressions={Path(__file__).resolve().with_name('tsan.supp')}",
}


def check_no_report(log: str) -> None:
    if report := _REPORT.search(log):
        raise Finding(log[report.start() :][:8000])


class Tail:
    """The lines that a file gets from now on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = path.stat().st_size if path.exists() else 0

    def read(self) -> str:
        """Returns the whole lines that have come since the last call."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        length = data.rfind(b"\n") + 1
        self._offset += length
        return data[:length].decode(errors="replace")


class Controller:
    """It reaches `cluster` through `relay`.

    Attributes:
        log: the file in which each of its processes has logged.
    """

    def __init__(self, sandbox: Sandbox, cluster: Cluster, relay: Relay, cache: Path) -> None:
        self.log = sandbox.directory / "sluice.log"
        self._sandbox = sandbox
        self._cluster = cluster
        self._relay = relay
        self._kubeconfig = sandbox.directory / "sluice.json"
        self._address = f"127.0.0.1:{free_port()}"
        self._flags = [
            *(f"--kubeconfig={self._kubeconfig}", f"--listen={self._address}"),
            *(f"--cache-dir={cache}", "--chart-interval=2s", "--log-level=debug"),
            *("--leader-elect", "--lease-duration=5s"),
        ]

    def install(self, program: Path, crds: Path) -> None:
        """Applies a version's CRDs and the roles beside them. The next start is of its program."""
        cluster = self._sandbox.cluster
        self._program = program
        cluster.install_crds([crds])
        files = (f"--filename={crds.parent / name}" for name in _IDENTITY)
        cluster.kubectl("apply", "--server-side", "--validate=false", *files)
        token = self._cluster.service_account_token(HOME, "sluice")
        cluster.write_kubeconfig(self._kubeconfig, token, HOME, self._relay.server)

    def start(self) -> None:
        def ready() -> bool:
            self.check_sound()
            with suppress(OSError):
                return bool(http_get(f"http://{self._address}/readyz"))
            return False

        argv = [str(self._program), "controller", *self._flags]
        self._process = self._sandbox.workspace.spawn(self.log.stem, argv, SANITIZER_ENV)
        wait_for(ready, "the controller to be ready")

    def command(self, log: str, *args: str) -> Process:
        """Starts `sluice` as a person would, with an API server that never fails."""
        env = {**SANITIZER_ENV, "KUBECONFIG": str(self._sandbox.cluster.kubeconfig)}
        return self._sandbox.workspace.spawn(log, [self._program, *args], env)

    def kill(self) -> None:
        """Sends SIGKILL to the controller alone."""
        self.check_sound()
        self._process.popen.kill()
        self._process.popen.wait()

    def stop(self) -> None:
        """LeakSanitizer looks at a process only when it exits by itself."""
        self.check_sound()
        self._process.popen.terminate()
        try:
            status = self._process.popen.wait(60)
        except subprocess.TimeoutExpired:
            raise Finding("the controller did not stop within 60 s of SIGTERM") from None
        check_no_report(self.log.read_text(errors="replace"))
        if status != 0:
            raise Finding(f"the controller exited with {status} on SIGTERM")

    def check_sound(self) -> None:
        if not self._process.running:
            check_no_report(self.log.read_text(errors="replace"))
            raise Finding(f"the controller exited by itself:\n{self._process.log_tail()}")

    def plugins(self) -> dict[int, str]:
        """Returns the names of those of its children that are plugins, by their ids."""
        return {pid: name for pid, name in self._children("comm").items() if name in _PLUGINS}

    def arguments(self) -> str:
        """Returns the command lines of its children."""
        return "\n".join(self._children("cmdline").values())

    def audit(self) -> "Audit":
        return Audit(self._cluster.audit_file)

    def sanitizers(self) -> list[str]:
        """Returns those whose run-time library is loaded."""
        maps = Path(f"/proc/{self._process.popen.pid}/maps").read_text()
        return [name for name in ("ASan", "UBSan", "TSan") if f"/lib{name.lower()}." in maps]

    def footprint(self) -> Footprint:
        folder = Path(f"/proc/{self._process.popen.pid}")
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        descriptors = len(os.listdir(folder / "fd"))
        metrics = http_get(f"http://{self._address}/metrics").decode()
        threads = self._thread_names()
        grpc_threads = sum(name in _GRPC_THREADS for name in threads)
        return Footprint(
            int(float(metrics.partition("\nsluice_heap_bytes ")[2].split()[0])) // 1024,
            int(status["RssAnon"].split()[0]),
            sum(not line.startswith("#") for line in metrics.splitlines()),
            descriptors,
            len(threads) - grpc_threads,
            len(self._children("comm")),
            grpc_threads,
        )

    def _thread_names(self) -> list[str]:
        names = []
        for task in Path(f"/proc/{self._process.popen.pid}/task").iterdir():
            with suppress(OSError):  # it has just ended
                names.append((task / "comm").read_text().strip())
        return names

    def _children(self, file: str) -> dict[int, str]:
        """Returns the text of a file in /proc for each."""
        children = {}
        for task in Path(f"/proc/{self._process.popen.pid}/task").iterdir():
            with suppress(OSError):  # it has just ended
                for pid in (task / "children").read_text().split():
                    children[int(pid)] = Path(f"/proc/{pid}/{file}").read_text().strip()
        return children


class Audit:
    """The controller's requests from now on, as the API server logs them."""

    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)

    def writes(self) -> list[str]:
        """Returns those since the last call, other than to its Lease."""
        return [
            f"{event['verb']} {event['requestURI']}"
            for event in self._events()
            if event["verb"] in ("create", "update", "patch", "delete")
            and event.get("objectRef", {}).get("resource") != "leases"
        ]

    def refused(self) -> list[str]:
        """Returns the paths that got a 403 since the last call."""
        events = (each for each in self._events() if each["responseStatus"]["code"] == 403)
        return [each["requestURI"].partition("?")[0] for each in events]

    def _events(self) -> Iterator[Object]:
        lines = self._tail.read().splitlines()
        # The first may be the end of a line, and a killed server leaves half of one.
        for line in (line for line in lines if f'"username":"{_USER}"' in line):
            with suppress(json.JSONDecodeError):
                yield json.loads(line)
