"""An installation of the last release, and the steps that upgrade it to today's build."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import yaml

from sluice_sandbox import Sandbox, environment, run

from . import identity
from .charts import Charts
from .client import Client
from .controller import Controller, check_for_sanitizer_report, sanitizer_options
from .http_server import HttpServer
from .paths import CHECKOUT, SLUICE
from .released import released

HOME = "upgrade"
_TICKET_PLUGIN = "acme/ticket"
_IDENTITY_KINDS = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


@contextmanager
def installed_release(folder, *flags):
    """Yields an Installation in a sandbox of its own, with the release's controller running.

    flags are for both controllers.
    """
    release = released()
    with Sandbox([release.crds]) as sandbox, HttpServer() as http_server:
        installation = Installation(release, sandbox, http_server, folder, flags)
        try:
            installation.install_roles(release.sluice)
            installation.start(release.sluice)
            yield installation
            installation.controller.stop()
        finally:
            installation.controller.kill()
        identity.check_nothing_denied(sandbox.cluster, HOME, expected=[])


class Installation:
    """`program` is the `sluice` that runs as the controller, and that commands are given to.

    A state is a generator function of an Installation: see upgrade_states.
    """

    def __init__(self, release, sandbox, http_server, folder, flags):
        self.release = release
        self.sandbox = sandbox
        self.http_server = http_server
        self.folder = folder
        self.program = None
        self.kube = Client(sandbox.cluster, HOME)
        self.kube.create_namespace(HOME)
        self.controller = Controller(sandbox, sandbox.cluster, HOME, "sluice", apply_role=True)
        self.kubeconfig = sandbox.cluster.write_kubeconfig(
            folder / "kubeconfig", sandbox.cluster.token, HOME
        )
        self._flags = flags
        self._log_start = 0
        self._entered = {}

        # The plugin is not upgraded: it keeps the release's SDK.
        sdk = f"PYTHONPATH={release.source / 'plugin-sdk/python/src'}"
        script = CHECKOUT / "test/e2e/programs/ticket_plugin.py"
        args = [sdk, sys.executable, str(script), str(folder)]
        plugins = [{"name": _TICKET_PLUGIN, "location": "file:///usr/bin/env", "args": args}]
        self.controller.configure({"stepPlugins": plugins, "metricProviderPlugins": plugins})

    def install_crds(self, program):
        path = self.folder / "crds.yaml"
        path.write_text(run(program, "install", "--crds"))
        self.sandbox.cluster.install_crds([path])

    def install_roles(self, program):
        for obj in yaml.safe_load_all(run(program, "install", "-n", HOME, "--apply-role")):
            if obj["kind"] in _IDENTITY_KINDS:
                self.kube.apply(obj)

    def start(self, program):
        """Replaces the controller. The new one inherits the Lease and the cache folder."""
        self.controller.stop()
        self.program = program
        self._log_start = len(self.controller.log())
        flags = ("--leader-elect", "--chart-interval=2s", f"--cache-dir={self.folder / 'cache'}")
        self.controller.start(*flags, *self._flags, program=program)

    def log_since_start(self):
        return self.controller.log()[self._log_start :]

    def upgrade(self):
        self.install_crds(SLUICE)
        self.install_roles(SLUICE)
        self.start(SLUICE)

    def enter(self, states):
        """Runs each state up to its `yield`, all at once. finish() reports one that failed."""

        def first_half(state):
            story = state(self)
            next(story)
            return story

        with ThreadPoolExecutor(len(states)) as pool:
            self._entered |= {state: pool.submit(first_half, state) for state in states}

    def finish(self, state):
        """Runs the rest of a state that was entered."""
        try:
            next(self._entered.pop(state).result(), None)
        except BaseException:
            print(self.kube.dump(HOME), self.controller.log_tail(), sep="\n")
            raise

    def sluice(self, *args):
        """Runs a command that must succeed, and returns its output."""
        env = {**environment(), **sanitizer_options(), "KUBECONFIG": str(self.kubeconfig)}
        command = [self.program, *args]
        done = subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=120, check=False
        )
        check_for_sanitizer_report(done.stderr)
        assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
        return done.stdout

    def charts(self, repository):
        return Charts(self.sandbox, repository, self.folder / "charts" / repository)


class Ticket:
    """One use of programs/ticket_plugin.py: as a `step` or gate, or as a metric's `provider`."""

    def __init__(self, installation, name):
        self.step = {"plugin": {"name": _TICKET_PLUGIN, "config": {"name": name}}}
        self.provider = {"plugin": {_TICKET_PLUGIN: {"name": name}}}
        self._journal = installation.folder / f"{name}.journal"
        self._journal.touch()

    def calls(self):
        return [json.loads(line) for line in self._journal.read_text().split("\n")[:-1]]

    def close(self):
        self._journal.with_suffix(".done").touch()

    def was_drawn_once(self):
        """Whether every call had the same id, and got back the state that the first one saved."""
        return len({(call["id"], call["ticket"]) for call in self.calls()}) == 1
