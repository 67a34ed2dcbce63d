"""Plays many releases side by side under one controller, each with real traffic of its own.

A release spends nearly all its time waiting for the proxy, so thirty take little longer than one.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from sluice_sandbox.testing import (
    Charts,
    Client,
    Command,
    Controllers,
    Release,
    Traffic,
    identity,
    wait_for,
    wait_for_split,
)
from support import SLUICE
from support.rollouts import images

# Seconds. Traefik takes up a change within 2, and the rest is for a busy machine.
DELAY = 8
DELAYS = {"trafficDrainDelay": f"{DELAY}s", "trafficSwitchDelay": f"{DELAY}s"}
TIMEOUT = 180
_STAGGER = 0.4  # seconds between two scenes' starts


class Scene:
    """The Rollout "web" in a namespace of its own. `router` is one of traffic.canary()'s."""

    def __init__(self, stage, namespace, router, delay):
        cluster = stage.sandbox.cluster
        folder = stage.folder / namespace
        folder.mkdir()
        kubeconfig = cluster.write_kubeconfig(folder / "kubeconfig", cluster.token, namespace)
        self.stage = stage
        self.router = router
        self.delay = delay
        self.kube = Client(cluster, namespace)
        self.kube.create_namespace(namespace)
        self.sluice = Command(SLUICE, kubeconfig)
        self.traffic = Traffic(self.kube, stage.sandbox.proxy)
        self.release = Release(self.kube, stage.controller, self.sluice)
        self.release.timeout = TIMEOUT
        self.load = None
        self._folder = folder
        self._misses = [0]

    @property
    def delays(self):
        return {"scaleDownDelaySeconds": self.delay, "abortScaleDownDelaySeconds": self.delay or 1}

    def charts(self):
        return Charts(self.stage.sandbox, self.kube.namespace, self._folder)

    def canary(self, *steps, replicas=3, pod=None, routing=None, **fields):
        """Makes the Rollout with version 1, and starts the load."""
        canary = {**self.traffic.canary(self.router), **self.delays, **fields}
        canary["trafficRouting"] |= routing or {}
        self.release.create(*steps, replicas=replicas, pod=pod, canary=canary)
        self.load = self.traffic.load()

    def blue_green(self, replicas=3, **fields):
        strategy = {**self.traffic.blue_green(), **self.delays, **fields}
        self.release.create(replicas=replicas, blue_green=strategy)
        self.load = self.traffic.load()

    def scale(self, replicas):
        self.kube.patch("Rollout", "web", {"spec": {"replicas": replicas}}, subresource="scale")

    def wait(self, condition, what):
        return wait_for(condition, what, TIMEOUT, interval=1)

    def splits(self, shares, load=None):
        """The keys are versions, and the values percentages."""
        wanted = {str(version): share for version, share in shares.items()}
        measured = wait_for_split(load or self.load, wanted, timeout=TIMEOUT)
        self._misses += [abs(measured[version] - share) for version, share in wanted.items()]

    def pauses_at(self, shares):
        self.release.wait_until_paused()
        self.splits(shares)

    def runs(self, pods):
        """Waits until there are just so many pods of each version."""
        wanted = {f"web:{version}": count for version, count in pods.items()}

        def has_them():
            seen = images(self.kube)
            assert seen == wanted, seen
            return True

        self.wait(has_them, f"the pods {wanted}")

    def rests_on(self, version, pods=3):
        """Requests that go to a pod that has just gone would fail in the measurement."""
        self.runs({version: pods})
        self.splits({version: 100})

    @property
    def failures(self):
        return [failure for load in self.traffic.loads for failure in load.failures]

    def report(self):
        miss = f"the measured splits were off by at most {max(self._misses):.1f} points"
        return "\n".join([*(load.report() for load in self.traffic.loads), miss])

    def evidence(self):
        namespace = self.kube.namespace
        log = [line for line in self.stage.controller.log().splitlines() if f"{namespace}/" in line]
        rollout = self.kube.find("Rollout", "web") or {}
        return "\n".join([self.report(), f"status: {rollout.get('status')}", *self._writes(), *log])

    def _writes(self):
        """What the controller wrote here and when, to set beside the times of the failures."""
        for event in self.stage.controller.requests():
            ref = event.get("objectRef", {})
            is_here = ref.get("namespace") == self.kube.namespace
            is_read = event["verb"] in ("get", "list", "watch")
            if is_here and not is_read and ref["resource"] not in ("events", "rollouts"):
                when = event["stageTimestamp"][11:23]
                yield f"{when} {event['verb']} {ref['resource']} {ref.get('name', '')}"


class Stage:
    """One controller, whose home is the namespace `name`."""

    def __init__(self, sandbox, name, folder):
        self.sandbox = sandbox
        self.name = name
        self.folder = folder
        self.kube = Client(sandbox.cluster, name)
        self.kube.create_namespace(name)
        self.controllers = Controllers(sandbox, name, apply_role=True)
        self.controller = self.controllers()
        self.kills = 0
        self._played = {}

    def __enter__(self):
        _ = self.sandbox.proxy, self.sandbox.registry  # here, since threads would start two
        self.controller.start(config=DELAYS)
        return self

    def __exit__(self, *_):
        self.controllers.stop()
        self.kube.remove_argo_objects()
        identity.check_nothing_denied(self.sandbox.cluster, self.name, [])

    def play(self, parts):
        """Returns when all have ended. Each part is (scenario, router, delay)."""
        with ThreadPoolExecutor(len(parts)) as pool:
            for number, part in enumerate(parts):
                scenario, router, delay = part
                scene = Scene(self, f"{self.name}-{number}", router, delay)
                self._played[part] = (scene, pool.submit(_play, scenario, scene))
                time.sleep(_STAGGER)

    def scene(self, part):
        """Returns a scene that has been played, or fails the test if it did not reach its end."""
        __tracebackhide__ = True
        scene, outcome = self._played[part]
        if error := outcome.exception():
            raise pytest.fail.Exception(f"{error}\n{scene.evidence()}") from error
        return scene

    @contextmanager
    def killing_the_controller(self):
        """Meanwhile it gets SIGKILL every few seconds, which may be in the midst of its start."""
        done = threading.Event()

        def kill():
            while not done.wait(random.uniform(0.5, 9)):
                self.controller.restart(wait=False)
                self.kills += 1

        with ThreadPoolExecutor(1) as pool:
            killer = pool.submit(kill)
            try:
                yield
            finally:
                done.set()
            killer.result()
        self.controller.restart()


def _play(scenario, scene):
    try:
        scenario(scene)
    finally:
        scene.traffic.stop()
