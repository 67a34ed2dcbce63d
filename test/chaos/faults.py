"""The faults. Each one counts only when there is evidence that the controller met it."""

import os
import random
import re
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import disk
from charts import BUDGET_API
from controller import Controller, Tail
from manifests import HOME
from plot import CONTROLLER_KILLED, DISK_FULL, App
from sluice_sandbox import Cluster, Kube, Relay
from sluice_sandbox.janitor import started_at
from waiting import comes_true, wait_for

_EVIDENCE_SECONDS = 30
_NO_SPACE = re.compile("no space left|out of diskspace", re.I)


@dataclass
class Stage:
    """What faults act on. Only the controller uses the API server of `cluster`."""

    rng: random.Random
    apps: list[App]
    kube: Kube
    cluster: Cluster
    relay: Relay
    controller: Controller
    history_file: Path
    cache: Path

    def expect_in_log(self, words: str) -> Callable[[], bool]:
        """Returns a function that waits for the controller to say the words once more."""
        log = Tail(self.controller.log)
        return lambda: comes_true(lambda: words in log.read(), _EVIDENCE_SECONDS)


def kill_controller(stage: Stage) -> bool:
    plugins = stage.controller.plugins()
    stage.controller.kill()
    wait_for(lambda: not any(map(started_at, plugins)), "the plugins to die with their controller")
    leads = stage.expect_in_log("is now the leader")
    if stage.rng.random() < 0.25:
        for path in stage.cache.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    cramped = stage.cache.is_mount() and stage.rng.random() < 0.25
    with disk.full(stage.cache, spare_pages=0) if cramped else nullcontext():
        stage.controller.start()
        led = leads()
        time.sleep(1 if cramped else 0)
    return led


def kill_plugin(stage: Stage) -> bool:
    comes_true(stage.controller.plugins, _EVIDENCE_SECONDS)
    if not (plugins := stage.controller.plugins()):
        return False
    noticed = stage.expect_in_log("was killed by SIGKILL")
    with suppress(ProcessLookupError):
        os.kill(stage.rng.choice(list(plugins)), signal.SIGKILL)
    return noticed()


def freeze_plugin(stage: Stage) -> bool:
    """It stops the plugin of the steps, which the anchor calls until the round's last fault."""

    def find() -> list[int]:
        return [pid for pid, name in stage.controller.plugins().items() if name == "webhook"]

    comes_true(find, _EVIDENCE_SECONDS)
    if not (found := find()):
        return False
    with suppress(ProcessLookupError):
        os.kill(found[0], signal.SIGSTOP)
    wait_for(lambda: found[0] not in find(), "the controller to end a frozen plugin")
    return True


def restart_api_server(stage: Stage) -> bool:
    """Some outages outlast the Lease, and the delays of the traffic."""
    notices = stage.expect_in_log("cannot reach the API server")
    stage.cluster.stop_api_server()
    noticed = notices()
    time.sleep(stage.rng.choice((0, 0, 10)))
    stage.cluster.start_api_server()
    return noticed


def expire_watches(stage: Stage) -> bool:
    """As behind a load balancer: all that the controller sees is one broken connection. It resumes
    its watches on a server that is too young to remember where they were, and gets a real 410."""
    noticed = stage.expect_in_log("watch expired")
    with stage.relay.holding():
        connections = stage.relay.connections()
        for each in connections:
            each.mute()
        stage.cluster.stop_api_server()
        stage.cluster.start_api_server()
        for each in connections:
            each.cut()
    return noticed()


def lose_replies(stage: Stage) -> bool:
    """Writes still land, and neither their replies nor their events come back."""
    connections = stage.relay.connections()
    for each in connections:
        each.deafen()
    time.sleep(stage.rng.uniform(0.3, 1))
    lost = comes_true(lambda: any(each.lost_bytes for each in connections), _EVIDENCE_SECONDS)
    for each in connections:
        each.cut()
    return lost


def silence_connections(stage: Stage) -> bool:
    """Nothing ends the silence, so the controller has to find it out."""
    connections = stage.relay.connections()
    muted = stage.rng.sample(connections, min(len(connections), stage.rng.randint(1, 3)))
    for each in muted:
        each.mute()
    # One that is not in use cannot be found dead, and does no harm.
    comes_true(lambda: all(each.lost_bytes for each in muted), _EVIDENCE_SECONDS)
    used = [each for each in muted if each.lost_bytes]
    wait_for(lambda: all(each.abandoned for each in used), "the controller to leave a dead line")
    return bool(used)


def fill_disk(stage: Stage) -> bool:
    history = Tail(stage.history_file)
    with disk.full(stage.cache, spare_pages=stage.rng.randrange(4)):
        noticed = comes_true(lambda: _NO_SPACE.search(history.read()), _EVIDENCE_SECONDS)
        time.sleep(stage.rng.uniform(0, 3))
    return noticed


def fail_discovery(stage: Stage) -> bool:
    """The API server refuses to list the group that a chart asks about, or every group."""
    kube, role = stage.kube, "system:discovery"
    rules = kube.get("ClusterRole", role)["rules"]
    groups = kube.request("GET", "/apis")["groups"]
    versions = {each["groupVersion"] for group in groups for each in group["versions"]}
    paths = ["/api", "/api/*", "/version", "/livez"]
    if stage.rng.random() < 0.7:
        paths += ["/apis", *(f"/apis/{each}" for each in sorted(versions - {BUDGET_API}))]
    audit = stage.controller.audit()

    def met() -> bool:
        return any(path in ("/apis", f"/apis/{BUDGET_API}") for path in audit.refused())

    kube.patch("ClusterRole", role, {"rules": [{"nonResourceURLs": paths, "verbs": ["get"]}]})
    try:
        # A refresh lists the kinds again, and a hard one also renders again.
        refresh = {"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}}
        for _ in range(_EVIDENCE_SECONDS // 3):
            names = [name for app in stage.apps if app.source for name in app.rollouts]
            for name in names:
                if kube.find("Application", name, HOME):
                    kube.patch("Application", name, refresh, HOME)
            if comes_true(met, 3):
                time.sleep(stage.rng.uniform(1, 5))
                return True
        return False
    finally:
        kube.patch("ClusterRole", role, {"rules": rules})


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Stage], bool]
    rate: float  # in a round


FAULTS = {
    CONTROLLER_KILLED: Fault(kill_controller, 4),
    "plugin killed": Fault(kill_plugin, 3),
    "plugin frozen": Fault(freeze_plugin, 0.3),
    "API server restarted": Fault(restart_api_server, 0.4),
    "watches expired": Fault(expire_watches, 0.4),
    "replies lost": Fault(lose_replies, 2),
    "connection silent": Fault(silence_connections, 0.25),
    "discovery fails": Fault(fail_discovery, 0.8),
    DISK_FULL: Fault(fill_disk, 0.6),
}
