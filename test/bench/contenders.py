"""A controller under measurement: how it is started in a sandbox, and what it asks of the API."""

import json
import socket
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sluice_sandbox import SLUICE_CRDS, Object, Process, Sandbox, SandboxError, free_port, http_get
from usage import Usage

NAMESPACE = "default"
USER = f"system:serviceaccount:{NAMESPACE}:contender"
STEP_PLUGIN = "argo/step"
METRIC_PLUGIN = "argo/metric"
NO_SCRAPES = "1h"
SLUICE = "Sluice"
ON_ARGO_CRDS = "Sluice on Argo's CRDs"
_WRITES = ("create", "update", "patch", "delete")
_QUIET = 2  # seconds

Requests = Counter[tuple[str, str]]  # by verb and resource


@dataclass(frozen=True)
class Program:
    """In `argv` and `env`, {home} is an empty folder, and any other {name} a free port.

    If `serves` names such a port, the next program starts only once that is open.
    """

    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    serves: str = ""


@dataclass(frozen=True)
class Contender:
    """The programs of one side, with the CRDs, kustomizations and objects that they need.

    `sync_options` are for the Applications that it is given.
    """

    name: str
    programs: tuple[Program, ...]
    crds: tuple[Path, ...]
    objects: tuple[Object, ...] = ()
    kustomizations: tuple[Path, ...] = ()
    sync_options: tuple[str, ...] = ()

    def sandbox(self) -> Sandbox:
        return Sandbox(self.crds, scrape_interval=NO_SCRAPES)


def sluice(build: Path, controllers: str, *flags: str) -> Contender:
    build = build.resolve()
    argv = (
        *(str(build / "bin/sluice"), "controller", f"--controllers={controllers}", *flags),
        *(f"--home-namespace={NAMESPACE}", "--config-map=argo-rollouts-config"),
        *("--cache-dir={home}/cache", "--listen=127.0.0.1:{metrics}"),
    )
    config = plugin_config(build / "test/bench/instant")
    return Contender(SLUICE, (Program("sluice", argv),), (SLUICE_CRDS,), (config,))


def plugin_config(plugin: Path) -> Object:
    def entries(name: str, kind: str) -> str:
        return json.dumps([{"name": name, "location": f"file://{plugin}", "args": [kind]}])

    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argo-rollouts-config"},
        "data": {
            "stepPlugins": entries(STEP_PLUGIN, "step"),
            "metricProviderPlugins": entries(METRIC_PLUGIN, "metricprovider"),
        },
    }


class Running:
    """A contender in a sandbox.

    Attributes:
        processes: one for each of its programs.
        usage: covers those, and every process that they start.
    """

    def __init__(self, contender: Contender, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        cluster = sandbox.cluster
        for folder in contender.kustomizations:
            cluster.kubectl("apply", "--kustomize", folder)
        for obj in (*_IDENTITY, *contender.objects):
            cluster.kube.apply(obj)
        home = sandbox.directory / "contender"
        home.mkdir(exist_ok=True)
        token = cluster.service_account_token(NAMESPACE, "contender")
        kubeconfig = cluster.write_kubeconfig(sandbox.directory / "contender.json", token)
        self._env = {"KUBECONFIG": str(kubeconfig), "POD_NAMESPACE": NAMESPACE}
        self._places = defaultdict(lambda: str(free_port()), home=str(home))
        self._earlier = self._all_requests()
        self.started_at = time.monotonic()
        self.processes = [self._start(program) for program in contender.programs]
        self.usage = Usage(process.popen.pid for process in self.processes)

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.usage.stop()
        ended = [process for process in self.processes if not process.running]
        for process in reversed(self.processes):
            process.popen.terminate()
            process.popen.wait()
        if ended or isinstance(error, TimeoutError):
            fate = "a program ended too early" if ended else "it stopped making progress"
            logs = (f"{each.log.stem}:\n{each.log_tail()}" for each in ended or self.processes)
            raise SandboxError("\n".join([f"{fate}:", *logs]))

    @property
    def url(self) -> str:
        """That of Sluice's HTTP server."""
        return f"http://127.0.0.1:{self._places['metrics']}"

    def loop_seconds(self) -> float:
        """The CPU time of Sluice's main thread alone, to the nanosecond."""
        stat = Path(f"/proc/{self.processes[0].popen.pid}/schedstat")
        return int(stat.read_text().split()[0]) / 1e9

    def metrics(self) -> dict[str, float]:
        """Sluice's, by series."""
        text = http_get(f"{self.url}/metrics").decode()
        samples = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
        return {series: float(value) for series, _, value in samples}

    def requests(self) -> Requests:
        """Those that the API server has answered, refused ones too. A watch counts as it ends."""
        return self._all_requests() - self._earlier

    def requests_when_quiet(self, patience: float = float("inf")) -> Requests:
        """Waits for the writes to end, since events may be sent long after the release."""
        deadline = time.monotonic() + patience
        before, after = -1, self.requests()
        while writes(after) != before and time.monotonic() < deadline:
            time.sleep(_QUIET)
            before, after = writes(after), self.requests()
        return after

    def _all_requests(self) -> Requests:
        return Counter(
            (event["verb"], event.get("objectRef", {}).get("resource", "other"))
            for event in self._sandbox.cluster.audit_log(USER)
        )

    def _start(self, program: Program) -> Process:
        argv = [program.argv[0], *(word.format_map(self._places) for word in program.argv[1:])]
        env = {name: value.format_map(self._places) for name, value in program.env.items()}
        process = self._sandbox.workspace.spawn(program.name, argv, self._env | env)
        if program.serves:
            process.wait_until(lambda: _is_open(int(self._places[program.serves])))
        return process


def writes(requests: Requests, only: str = "") -> int:
    """Counts those of one resource, or of all but Leases."""
    return sum(
        count
        for (verb, resource), count in requests.items()
        if verb in _WRITES and (resource == only if only else resource != "leases")
    )


def _is_open(port: int) -> bool:
    with socket.create_connection(("127.0.0.1", port)):
        return True


_IDENTITY: tuple[Object, ...] = (
    {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "contender"}},
    {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "contender"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "contender", "namespace": NAMESPACE}],
    },
)
