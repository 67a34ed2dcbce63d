"""`sluice controller` under the shipped RBAC, and what can be seen of it from outside."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from manifests import HOME
from sluice_sandbox import SLUICE_CRDS, Relay, Sandbox, free_port, http_get
from waiting import Finding, wait_for

_USER = f"system:serviceaccount:{HOME}:sluice"
_IDENTITY = ("namespace.yaml", "rbac.yaml", "apply-role/role.yaml")
_PLUGINS = ("web", "webhook")
_REPORT = re.compile(r"^.*(?:(?:ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: )", re.M)


@dataclass(frozen=True)
class Footprint:
    heap_kib: int
    resident_kib: int  # without the program's own files
    descriptors: int
    threads: int
    children: int

    def __str__(self) -> str:
        counts = f"{self.descriptors} descriptors, {self.threads} threads, {self.children} children"
        return f"heap {self.heap_kib} KiB, resident {self.resident_kib} KiB, {counts}"


class Controller:
    def __init__(self, sandbox: Sandbox, relay: Relay, program: Path, cache: Path) -> None:
        self._sandbox = sandbox
        cluster = sandbox.cluster
        files = (f"--filename={SLUICE_CRDS.parent / name}" for name in _IDENTITY)
        cluster.kubectl("apply", "--server-side", "--validate=false", *files)
        token = cluster.service_account_token(HOME, "sluice")
        path = cluster.write_kubeconfig(
            sandbox.directory / "sluice.json", token, HOME, relay.server
        )
        self._address = f"127.0.0.1:{free_port()}"
        self._argv = [
            *(str(program), "controller", f"--kubeconfig={path}", f"--listen={self._address}"),
            *(f"--cache-dir={cache}", "--chart-interval=2s", "--log-level=debug"),
            *("--leader-elect", "--lease-duration=5s"),
        ]
        # Plugins inherit these.
        reports = f"log_path={sandbox.directory}/sanitizer"
        self._env = {
            "ASAN_OPTIONS": f"{reports}:detect_leaks=1",
            "UBSAN_OPTIONS": f"{reports}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{reports}:suppressions={Path(__file__).with_name('tsan.supp')}",
        }
        self.start()

    def start(self) -> None:
        def ready() -> bool:
            self.check_sound()
            with suppress(OSError):
                return bool(http_get(f"http://{self._address}/readyz"))
            return False

        self._process = self._sandbox.workspace.spawn("sluice", self._argv, self._env)
        wait_for(ready, "the controller to be ready")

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
        self._check_reports(self.log())
        if status != 0:
            raise Finding(f"the controller exited with {status} on SIGTERM")

    def check_sound(self) -> None:
        running = self._process.running
        self._check_reports("" if running else self.log())
        if not running:
            raise Finding(f"the controller exited by itself:\n{self._process.log_tail()}")

    def log(self) -> str:
        return self._process.log.read_text(errors="replace")

    def plugins(self) -> list[int]:
        """Returns the ids of those of its children that are plugins."""
        return [pid for pid, name in self._children().items() if name in _PLUGINS]

    def writes(self) -> list[str]:
        """Returns all that the API server has answered, other than to its Lease."""
        return [
            f"{event['verb']} {event['requestURI']}"
            for event in self._sandbox.cluster.audit_log(_USER)
            if event["verb"] in ("create", "update", "patch", "delete")
            and event.get("objectRef", {}).get("resource") != "leases"
        ]

    def sanitizers(self) -> list[str]:
        """Returns those whose run-time library is loaded."""
        maps = Path(f"/proc/{self._process.popen.pid}/maps").read_text()
        return [name for name in ("ASan", "UBSan", "TSan") if f"/lib{name.lower()}." in maps]

    def footprint(self) -> Footprint:
        folder = Path(f"/proc/{self._process.popen.pid}")
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        descriptors = len(os.listdir(folder / "fd"))
        metrics = http_get(f"http://{self._address}/metrics").decode()
        return Footprint(
            int(float(metrics.partition("\nsluice_heap_bytes ")[2].split()[0])) // 1024,
            int(status["RssAnon"].split()[0]),
            descriptors,
            int(status["Threads"]),
            len(self._children()),
        )

    def _children(self) -> dict[int, str]:
        children = {}
        for task in Path(f"/proc/{self._process.popen.pid}/task").iterdir():
            with suppress(OSError):  # it has just ended
                for pid in (task / "children").read_text().split():
                    children[int(pid)] = Path(f"/proc/{pid}/comm").read_text().strip()
        return children

    def _check_reports(self, log: str) -> None:
        files = sorted(self._sandbox.directory.glob("sanitizer.*"))
        text = "".join(path.read_text(errors="replace") for path in files) + log
        if report := _REPORT.search(text):
            raise Finding(text[report.start() :][:8000])
