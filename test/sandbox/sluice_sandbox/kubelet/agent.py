"""Watches every pod, and writes the status that its behaviour calls for."""

import heapq
import logging
import math
import threading
import time
from dataclasses import dataclass, field, replace
from http.client import HTTPException

from ..kube import Kube, Object
from .behaviour import Behaviour, behaviour_of
from .lifecycle import KILLED, State, state_at, status_patch
from .network import NODE, Network
from .traffic import Traffic

_RETRY_SECONDS = 0.5


@dataclass
class _Pod:
    object: Object
    seen_at: float = field(default_factory=time.monotonic)
    deleted_at: float | None = None
    reported: State | None = None
    bound: bool = False
    address: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Agent:
    """Run watch() and wait_for_node() on a thread each, and work() on several."""

    def __init__(self, kube: Kube, traffic: Traffic, network: Network, pod_start: float) -> None:
        self._pod_start = pod_start
        self._kube = kube
        self._traffic = traffic
        self._network = network
        self._has_node = False
        self._pods: dict[str, _Pod] = {}
        self._due: list[tuple[float, str]] = []  # a heap of (time, UID)
        self._wakeup = threading.Condition()

    def watch(self) -> None:
        while True:
            try:
                self._list_and_watch()
            except (OSError, HTTPException, ValueError) as error:
                logging.warning("watching pods: %s", error)
                time.sleep(_RETRY_SECONDS)

    def wait_for_node(self) -> None:
        """Once the Node exists, every pod is bound to it and gets an address."""
        while not self._has_node:
            try:
                nodes = self._kube.watch("Node", timeout=None)
                self._has_node = any(node["metadata"]["name"] == NODE for _, node in nodes)
            except (OSError, HTTPException, ValueError) as error:
                logging.warning("watching nodes: %s", error)
                time.sleep(_RETRY_SECONDS)
        for uid in list(self._pods):
            self._schedule(uid, time.monotonic())

    def work(self) -> None:
        while True:
            uid = self._next_due()
            if (pod := self._pods.get(uid)) is None:
                self._traffic.forget(uid)
                continue
            try:
                with pod.lock:
                    again_at = self._step(pod)
            except (OSError, HTTPException) as error:
                logging.warning("%s", error)
                again_at = time.monotonic() + _RETRY_SECONDS
            if uid not in self._pods:
                self._traffic.forget(uid)
                self._network.stop(pod.address)
            elif math.isfinite(again_at):
                self._schedule(uid, again_at)

    def _list_and_watch(self) -> None:
        path = self._kube.path("Pod", namespace="")
        listing = self._kube.request("GET", path)
        for uid in self._pods.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
            self._observe("DELETED", self._pods[uid].object)
        for pod in listing["items"]:
            self._observe("ADDED", pod)
        for change, pod in self._kube.changes(path, listing["metadata"]["resourceVersion"], None):
            self._observe(change, pod)

    def _observe(self, change: str, pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        pod["metadata"].pop("managedFields", None)
        if change == "DELETED":
            if gone := self._pods.pop(uid, None):
                self._network.stop(gone.address)
        else:
            self._pods.setdefault(uid, _Pod(pod)).object = pod
        self._schedule(uid, time.monotonic())

    def _schedule(self, uid: str, when: float) -> None:
        with self._wakeup:
            heapq.heappush(self._due, (when, uid))
            self._wakeup.notify()

    def _next_due(self) -> str:
        with self._wakeup:
            while not self._due or self._due[0][0] > time.monotonic():
                self._wakeup.wait(self._due[0][0] - time.monotonic() if self._due else None)
            self._wakeup.notify()  # so that another worker takes over the wait for the next one
            return heapq.heappop(self._due)[1]

    def _step(self, pod: _Pod) -> float:
        """Brings a pod up to date, and returns when to look at it again."""
        behaviour = behaviour_of(pod.object)
        if "deletionTimestamp" in pod.object["metadata"]:
            return self._stop(pod, behaviour)
        if self._has_node or behaviour.stop_delay > 0:
            self._bind(pod)
        started_at = pod.seen_at + self._pod_start
        if time.monotonic() < started_at:
            return started_at
        state, changes_at = state_at(pod.object, behaviour, time.monotonic() - started_at)
        if self._has_node and pod.bound:
            self._connect(pod, state, behaviour)
        self._report(pod, replace(state, address=pod.address))
        request_rate = behaviour.request_rate if state.ready else 0.0
        self._traffic.set_rates(pod.object, request_rate, behaviour.error_rate)
        return started_at + changes_at

    def _bind(self, pod: _Pod) -> None:
        """The API server deletes a pod that is on no node at once, which saves most two writes."""
        if not pod.bound and "nodeName" not in pod.object["spec"]:
            metadata = pod.object["metadata"]
            binding = {"metadata": {"name": metadata["name"]}, "target": {"name": NODE}}
            path = self._kube.path("Pod", metadata["name"], metadata["namespace"])
            self._kube.request("POST", f"{path}/binding", binding)
        pod.bound = True

    def _connect(self, pod: _Pod, state: State, behaviour: Behaviour) -> None:
        """A pod answers before its status says that it is ready, as a real one does."""
        pod.address = pod.address or self._network.new_address()
        if state.containers_ready:
            self._network.serve(pod.address, pod.object, behaviour.error_rate)
        else:
            self._network.stop(pod.address)

    def _stop(self, pod: _Pod, behaviour: Behaviour) -> float:
        metadata = pod.object["metadata"]
        grace: float = metadata.get("deletionGracePeriodSeconds", 0)
        self._traffic.set_rates(pod.object, 0.0, 0.0)
        pod.deleted_at = pod.deleted_at or time.monotonic()
        stopped_at = pod.deleted_at + min(behaviour.stop_delay, grace)
        if time.monotonic() < stopped_at:
            return stopped_at
        self._network.stop(pod.address)
        if metadata.get("finalizers"):  # the Job controller waits for a final phase
            self._report(pod, KILLED)
        if grace > 0:
            self._kube.delete(
                "Pod",
                metadata["name"],
                metadata["namespace"],
                gracePeriodSeconds=0,
                preconditions={"uid": metadata["uid"]},
            )
        return math.inf

    def _report(self, pod: _Pod, state: State) -> None:
        if state == pod.reported or pod.object["status"]["phase"] in ("Succeeded", "Failed"):
            return
        metadata = pod.object["metadata"]
        patch = status_patch(pod.object, state, time.time(), pod.reported)
        self._kube.patch(
            "Pod",
            metadata["name"],
            patch,
            metadata["namespace"],
            subresource="status",
            type="strategic",
        )
        pod.reported = state
