"""The controllers that the benchmark runs, and what it reads of their use of the machine."""

import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sluice_sandbox import SLUICE_CRDS, Object, Sandbox, environment, free_port, http_get, run

NAMESPACE = "default"
USER = f"system:serviceaccount:{NAMESPACE}:contender"
STEP_PLUGIN = "argo/step"
METRIC_PLUGIN = "argo/metric"
NO_SCRAPES = "1h"
_ARGO_PLUGIN = Path(__file__).parents[2] / "sample-plugins/argo-bridge/internal/argoprobe"
_WRITES = ("create", "update", "patch", "delete")


@dataclass(frozen=True)
class Contender:
    """A controller's command, in which {port} is any free one; its CRDs; and its plugin."""

    name: str
    argv: tuple[str, ...]
    crds: tuple[Path, ...]
    plugin: Path

    def sandbox(self) -> Sandbox:
        return Sandbox(self.crds, scrape_interval=NO_SCRAPES)


def sluice(build: Path, controllers: str) -> Contender:
    build = build.resolve()
    argv = (
        *(str(build / "bin/sluice"), "controller", f"--controllers={controllers}"),
        *(f"--home-namespace={NAMESPACE}", "--config-map=argo-rollouts-config"),
        *("--cache-dir=cache", "--listen=127.0.0.1:{port}"),
    )
    return Contender("Sluice", argv, (SLUICE_CRDS,), build / "test/bench/instant")


def argo_rollouts(build: Path, program: Path, crds: list[Path]) -> list[Contender]:
    """As it ships, and with its QPS limit lifted. Its plugin is built in `build`."""
    plugin = build.resolve() / "argoprobe"
    run("go", "-C", _ARGO_PLUGIN, "build", "-o", plugin, ".")
    argv = (str(program.resolve()), "--metricsPort={port}", "--healthzPort={port}")
    unlimited = (*argv, "--qps=10000", "--burst=10000")
    return [
        Contender("Argo Rollouts", argv, tuple(crds), plugin),
        Contender("Argo, no QPS limit", unlimited, tuple(crds), plugin),
    ]


class Running:
    """A contender in a sandbox. Its figures include every process that it has started."""

    def __init__(self, contender: Contender, sandbox: Sandbox) -> None:
        self._cluster = sandbox.cluster
        for manifest in _manifests(contender.plugin):
            self._cluster.kube.apply(manifest)
        token = self._cluster.service_account_token(NAMESPACE, "contender")
        kubeconfig = self._cluster.write_kubeconfig(sandbox.directory / "contender", token)
        self._argv = [word.format(port=free_port()) for word in contender.argv]
        self._earlier_writes = self._all_writes()
        self.started_at = time.monotonic()
        # Argo Rollouts copies its plugins into its working folder.
        self.process = sandbox.workspace.spawn(
            "contender",
            ["env", "-C", sandbox.directory, *self._argv],
            {**environment(), "KUBECONFIG": str(kubeconfig), "POD_NAMESPACE": NAMESPACE},
        )
        self.peak_mib = 0.0
        self._stopped = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._stopped.set()
        self.process.popen.terminate()
        self.process.popen.wait()
        if isinstance(error, TimeoutError):
            raise SystemExit(f"it stopped making progress:\n{self.process.log_tail()}")

    def cpu_seconds(self) -> float:
        """Children that have ended, such as git, count too."""
        ticks = sum(int(field) for stat in self._family().values() for field in stat[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def loop_seconds(self) -> float:
        """The CPU time of its main thread alone, to the nanosecond."""
        return int(Path(f"/proc/{self.process.popen.pid}/schedstat").read_text().split()[0]) / 1e9

    def metrics(self) -> dict[str, float]:
        """Sluice's, by series."""
        address = self._argv[-1].removeprefix("--listen=")
        lines = http_get(f"http://{address}/metrics").decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {series: float(value) for series, _, value in samples}

    def memory_mib(self) -> float:
        """Proportional set size, so that a library that two processes share counts once."""
        return self._sum_mib("smaps_rollup", "Pss:")

    def resident_mib(self) -> float:
        """An upper bound: each process's own highest resident size, shared libraries and all."""
        return self._sum_mib("status", "VmHWM:")

    def writes(self) -> int:
        """Those that the API server has answered, refused ones too, except for Leases."""
        return self._all_writes() - self._earlier_writes

    def writes_when_quiet(self) -> int:
        """Events may be sent long after the release, and they count too."""
        before, after = -1, self.writes()
        while after != before:
            time.sleep(2)
            before, after = after, self.writes()
        return after

    def _all_writes(self) -> int:
        return sum(
            event["verb"] in _WRITES and event.get("objectRef", {}).get("resource") != "leases"
            for event in self._cluster.audit_log(USER)
        )

    def _sum_mib(self, file: str, label: str) -> float:
        kib = 0
        for pid in self._family():
            with suppress(OSError):
                lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
                kib += sum(int(line.split()[1]) for line in lines if line.startswith(label))
        return kib / 1024

    def _sample(self) -> None:
        while not self._stopped.wait(0.5):
            self.peak_mib = max(self.peak_mib, self.memory_mib())

    def _family(self) -> dict[int, list[str]]:
        """Returns the fields of /proc/PID/stat that follow the name, by process."""
        stats = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        family = [self.process.popen.pid]
        for member in family:
            family.extend(pid for pid, stat in stats.items() if int(stat[1]) == member)
        return {pid: stats[pid] for pid in family if pid in stats}


def _manifests(plugin: Path) -> list[Object]:
    def plugins(name: str, kind: str) -> str:
        return json.dumps([{"name": name, "location": f"file://{plugin}", "args": [kind]}])

    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "contender"}},
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "contender"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "contender", "namespace": NAMESPACE}],
        },
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "argo-rollouts-config"},
            "data": {
                "stepPlugins": plugins(STEP_PLUGIN, "step"),
                "metricProviderPlugins": plugins(METRIC_PLUGIN, "metricprovider"),
            },
        },
    ]
