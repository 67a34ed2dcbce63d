"""The controllers that the benchmark runs, and what it reads of their use of the machine."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sluice_sandbox import Object, Sandbox, environment, free_port

NAMESPACE = "default"
USER = f"system:serviceaccount:{NAMESPACE}:contender"
STEP_PLUGIN = "argo/step"
METRIC_PLUGIN = "argo/metric"
_WRITES = ("create", "update", "patch", "delete")


@dataclass(frozen=True)
class Contender:
    """A controller's command, in which {port} is any free one; its CRDs; and its plugin."""

    name: str
    argv: tuple[str, ...]
    crds: tuple[Path, ...]
    plugin: Path


class Running:
    """A contender in a sandbox. Its figures include every process that it has started."""

    def __init__(self, contender: Contender, sandbox: Sandbox) -> None:
        self._cluster = sandbox.cluster
        for manifest in _manifests(contender.plugin):
            self._cluster.kube.apply(manifest)
        token = self._cluster.service_account_token(NAMESPACE, "contender")
        kubeconfig = self._cluster.write_kubeconfig(sandbox.directory / "contender", token)
        argv = [word.format(port=free_port()) for word in contender.argv]
        # Argo Rollouts copies its plugins into its working folder.
        self.process = sandbox.workspace.spawn(
            "contender",
            ["env", "-C", sandbox.directory, *argv],
            {**environment(), "KUBECONFIG": str(kubeconfig), "POD_NAMESPACE": NAMESPACE},
        )
        self.peak_mib = 0.0
        self._stopped = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self.process.popen.terminate()
        self.process.popen.wait()

    def cpu_seconds(self) -> float:
        ticks = sum(int(field) for stat in self._family().values() for field in stat[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def memory_mib(self) -> float:
        """Proportional set size, so that a library that two processes share counts once."""
        kib = 0
        for pid in self._family():
            with suppress(OSError):
                lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
                kib += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        return kib / 1024

    def writes(self) -> int:
        """Those that the API server has answered, refused ones too, except for Leases."""
        return sum(
            event["verb"] in _WRITES and event.get("objectRef", {}).get("resource") != "leases"
            for event in self._cluster.audit_log(USER)
        )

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
