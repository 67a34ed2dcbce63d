"""The faults. Each one counts only when there is evidence that the controller met it."""

import json
import os
import random
import re
import signal
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import disk
from controller import Controller
from history import History
from plot import CONTROLLER_KILLED, DISK_FULL
from sluice_sandbox import Cluster, Relay
from sluice_sandbox.janitor import started_at
from waiting import comes_true, wait_for

_EVIDENCE_SECONDS = 30
_NO_SPACE = re.compile("no space left|out of diskspace", re.I)


@dataclass
class Stage:
    """What faults act on."""

    rng: random.Random
    cluster: Cluster
    relay: Relay
    controller: Controller
    history: History
    cache: Path

    def expect_in_log(self, words: str) -> Callable[[], bool]:
        """Returns a function that waits for the controller to say the words once more."""
        said = self.controller.log().count(words)
        return lambda: comes_true(
            lambda: self.controller.log().count(words) > said, _EVIDENCE_SECONDS
        )


def kill_controller(stage: Stage) -> bool:
    plugins = stage.controller.plugins()
    stage.controller.kill()
    wait_for(lambda: not any(map(started_at, plugins)), "the plugins to die with their controller")
    leads = stage.expect_in_log("is now the leader")
    # A new controller renders everything again, in the middle of releases.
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
        os.kill(stage.rng.choice(plugins), signal.SIGKILL)
    return noticed()


def restart_api_server(stage: Stage) -> bool:
    noticed = stage.expect_in_log("cannot reach the API server")
    stage.cluster.stop_api_server()
    stage.cluster.start_api_server()
    return noticed()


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
    entries, known = stage.history.entries, len(stage.history.entries)

    def reported() -> bool:
        nonlocal known
        fresh, known = entries[known:], len(entries)
        return any(_NO_SPACE.search(json.dumps(each.object.get("status"))) for each in fresh)

    with disk.full(stage.cache, spare_pages=stage.rng.randrange(4)):
        noticed = comes_true(reported, _EVIDENCE_SECONDS)
        time.sleep(stage.rng.uniform(0, 3))
    return noticed


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Stage], bool]
    rate: float  # in 100 releases


FAULTS = {
    CONTROLLER_KILLED: Fault(kill_controller, 20),
    "plugin killed": Fault(kill_plugin, 15),
    "API server restarted": Fault(restart_api_server, 2),
    "watches expired": Fault(expire_watches, 2),
    "replies lost": Fault(lose_replies, 10),
    "connection silent": Fault(silence_connections, 1.5),
    DISK_FULL: Fault(fill_disk, 3),
}
