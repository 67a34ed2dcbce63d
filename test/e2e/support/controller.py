"""`sluice controller` as a process under test."""

import itertools
import re
import subprocess
from contextlib import suppress

import pytest
import yaml

from sluice_sandbox import free_port, http_get

from . import identity, waiting
from .client import Client
from .paths import SLUICE

_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_PLANNERS = {
    "Rollout": "rollout",
    "AnalysisRun": "analysis",
    "Application": "application",
    "ApplicationSet": "appset",
}
# The other jobs poll, and never come to rest.
_ONE_OFF_JOB = re.compile(r'sluice_jobs_total.*type="(render|git-write-back|post)"')
_pokes = itertools.count()
_SANITIZER_REPORT = re.compile(r"^.*(?:(?:ERROR|WARNING): \w+Sanitizer|: runtime error: )", re.M)


def sanitizer_options():
    return {"UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1"}


def check_for_sanitizer_report(output):
    __tracebackhide__ = True
    if report := _SANITIZER_REPORT.search(output):
        pytest.fail(output[report.start() :][:8000], pytrace=False)


class Controller:
    """Attributes: url is its --listen address, kubeconfig and user its identity."""

    def __init__(self, sandbox, cluster, namespace, name, apply_role=False):
        self.name = name
        self._workspace = sandbox.workspace
        self._cluster = cluster
        self._kube = Client(cluster, namespace)
        self._address = f"127.0.0.1:{free_port()}"
        self._log = sandbox.directory / f"{name}.log"
        self._process = None
        self._command = None
        self.url = f"http://{self._address}"
        self.user = identity.grant(self._kube, apply_role)
        token = cluster.service_account_token(namespace, identity.SERVICE_ACCOUNT)
        path = sandbox.directory / f"{name}.kubeconfig"
        self.kubeconfig = cluster.write_kubeconfig(path, token, namespace)

    def configure(self, config, name="sluice-config"):
        """Writes the ConfigMap. Values that are not text become YAML."""
        data = {k: v if isinstance(v, str) else yaml.safe_dump(v) for k, v in config.items()}
        metadata = {"name": name}
        self._kube.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        )

    def allow(self, group, resource, *verbs):
        """Grants more than the shipped RBAC does, as an operator would for a plugin."""
        identity.allow(self._kube, group, resource, verbs)

    def start(self, *flags, config=None, env=None, program=SLUICE, wait=True):
        """Starts it, and waits until it is ready. config is passed to configure() first."""
        assert self._process is None, "the controller is already running"
        if config is not None:
            self.configure(config)
        argv = [
            *(program, "controller"),
            *("--kubeconfig", self.kubeconfig),
            *("--home-namespace", self._kube.namespace),
            *("--listen", self._address),
            *flags,
        ]
        return self.start_command(argv, env, wait)

    def start_command(self, argv, env=None, wait=True):
        """Like start(), for a whole command line. It must listen on `url`."""
        # Plugins inherit this, so their reports land beside the controller's.
        reports = {"ASAN_OPTIONS": f"log_path={self._log.with_suffix('.sanitizer')}"}
        self._command = (argv, {**sanitizer_options(), **reports, **(env or {})})
        return self._launch(wait)

    def restart(self, wait=True):
        """Kills it if it runs, and starts it again as before."""
        self.kill()
        return self._launch(wait)

    def kill(self):
        """Sends SIGKILL to the controller alone, and not to its children."""
        if process := self._release():
            process.kill()
            process.wait()

    def stop(self):
        """Sends SIGTERM. Fails unless it exits with 0 and no sanitizer has reported anything."""
        __tracebackhide__ = True
        status = 0
        if process := self._release():
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            process.kill()
            status = process.wait()
        check_for_sanitizer_report(self._reports() + self.log())
        assert status == 0, f"the controller exited with {status}:\n{self.log_tail()}"

    def wait_for_exit(self, timeout=90):
        """Returns the status of an exit that the test expects. Start it with wait=False."""
        return self._release().wait(timeout)

    @property
    def pid(self):
        return self._process.pid

    def log(self):
        """Returns all that it has printed, over all its starts."""
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def log_tail(self):
        return "\n".join(self.log().splitlines()[-80:]) + "\n" + self._reports()

    def metrics(self):
        """Returns /metrics as {'name{label="value"}': number}."""
        lines = http_get(f"{self.url}/metrics").decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if line and not line.startswith("#"))
        return {series: float(value) for series, _, value in samples}

    def requests(self):
        """Returns the API server's audit event for each of its finished requests."""
        return self._cluster.audit_log(self.user)

    def writes(self):
        """Returns its writes as "patch rollouts/status web", without dry runs and its Lease."""
        writes = []
        for event in self.requests():
            ref = event.get("objectRef", {})
            resource = "/".join(ref[key] for key in ("resource", "subresource") if key in ref)
            dry_run = "dryRun=" in event["requestURI"] or "dryRun" in event.get("requestObject", {})
            if event["verb"] in _WRITES and resource != "leases" and not dry_run:
                writes.append(f"{event['verb']} {resource} {ref.get('name', '')}".rstrip())
        return writes

    def settle(self, kind, name="web", planner=None):
        """Makes it plan the object again and again, until three passes in a row have sent nothing.

        Call it before asserting that something did not happen. It sets the object's label `poke`.
        """
        passes = f'sluice_pass_duration_seconds_count{{planner="{planner or _PLANNERS[kind]}"}}'

        def activity():
            jobs = [count for series, count in self.metrics().items() if _ONE_OFF_JOB.match(series)]
            return len(self.writes()), sum(jobs)

        def plan_again():
            before = self.metrics().get(passes, 0)
            self._kube.patch(kind, name, {"metadata": {"labels": {"poke": str(next(_pokes))}}})
            waiting.wait_for(lambda: self.metrics()[passes] > before, f"a pass over {kind} {name}")

        def is_quiet():
            before = activity()
            for _ in range(3):
                plan_again()
            return activity() == before

        waiting.wait_for(is_quiet, f"the passes over {kind} {name} to send nothing")

    def _launch(self, wait):
        self._process = self._workspace.spawn(self.name, *self._command).popen
        waiting.guards.add(self._check_alive)
        if wait:
            waiting.wait_for(self._ready, "the controller to be ready")
        return self

    def _ready(self):
        with suppress(OSError):
            http_get(f"{self.url}/readyz")
            return True
        return False

    def _release(self):
        waiting.guards.discard(self._check_alive)
        process, self._process = self._process, None
        return process

    def _check_alive(self):
        __tracebackhide__ = True
        if self._process.poll() is not None:
            pytest.fail(f"the controller exited with {self._release().returncode}")

    def _reports(self):
        files = sorted(self._log.parent.glob(f"{self.name}.sanitizer.*"))
        return "".join(path.read_text(errors="replace") for path in files)
