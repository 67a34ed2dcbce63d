"""Releases of Rollouts, and the waiting that all benchmarks share."""

import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from contenders import METRIC_PLUGIN, STEP_PLUGIN
from sluice_sandbox import Kube, Object

FLOOR = "Floor"
TIME = "Time until all are Healthy, s"
REPLICAS = 2
# Argo Rollouts searches a namespace in every pass, so one with a thousand would be unfair to it.
PER_NAMESPACE = 10
PATIENCE = 900  # seconds without progress
IDLE = 1  # seconds, in which a rate limit fills up again
PLUGIN_STEP: Object = {
    "plugin": {"name": STEP_PLUGIN, "config": {"phase": "Successful", "now": True}}
}
ANALYSIS_STEP: Object = {"analysis": {"templates": [{"templateName": "check"}]}}
STEPS: list[Object] = [{"setWeight": 50}, PLUGIN_STEP, ANALYSIS_STEP, {"setWeight": 100}]
METRIC = {
    "name": "check",
    "successCondition": "result < 1",
    "provider": {"plugin": {METRIC_PLUGIN: {"phase": "Successful", "now": True}}},
}


def manifest(api_version: str, kind: str, name: str, **spec: object) -> Object:
    """A name begins with that of its namespace."""
    metadata = {"name": name, "namespace": name.partition("-")[0]}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def pods(name: str, image: str, replicas: int) -> Object:
    labels = {"app": name}
    pod = {"containers": [{"name": "main", "image": image}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}


def _for_each(names: Iterable[str], action: Callable[[str], object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, names))


def until_all(
    kube: Kube, kind: str, count: int, start: Callable[[], object], done: Callable[[Object], bool]
) -> float:
    """Runs start(), and returns the seconds until done() has been true of `count` objects."""
    finished = set()
    with closing(kube.watch(kind, "", timeout=PATIENCE)) as events, ThreadPoolExecutor(1) as pool:
        began = progressed_at = time.monotonic()
        starting = pool.submit(start)
        for _, obj in events:
            if done(obj) and obj["metadata"]["name"] not in finished:
                finished.add(obj["metadata"]["name"])
                progressed_at = time.monotonic()
            if len(finished) == count:
                break
            if time.monotonic() - progressed_at > PATIENCE:
                raise TimeoutError
        seconds = time.monotonic() - began
        starting.result()
    return seconds


def has_phase(phase: str, image: str, rollout: Object) -> bool:
    status = rollout.get("status", {})
    return bool(
        rollout["spec"]["template"]["spec"]["containers"][0]["image"] == image
        and status.get("observedGeneration") == str(rollout["metadata"]["generation"])
        and status.get("phase") == phase
    )


def _release(
    kube: Kube, names: list[str], steps: list[Object], image: str, replicas: int = REPLICAS
) -> float:
    def apply(name: str) -> None:
        spec = pods(name, image, replicas) | {"strategy": {"canary": {"steps": steps}}}
        kube.apply(manifest("argoproj.io/v1alpha1", "Rollout", name, **spec))

    is_healthy = partial(has_phase, "Healthy", image)
    return until_all(kube, "Rollout", len(names), lambda: _for_each(names, apply), is_healthy)


def _names(count: int) -> list[str]:
    return [f"team{number // PER_NAMESPACE}-web{number}" for number in range(count)]


def _namespaces(count: int) -> list[str]:
    return sorted({name.partition("-")[0] for name in _names(count)})


def make_namespaces(kube: Kube, names: Iterable[str]) -> None:
    for name in names:
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})


def settle(kube: Kube, count: int, replicas: int = REPLICAS) -> None:
    """Brings about so many Healthy Rollouts."""
    make_namespaces(kube, _namespaces(count))
    for namespace in _namespaces(count):
        template = manifest("argoproj.io/v1alpha1", "AnalysisTemplate", "check", metrics=[METRIC])
        kube.apply(template | {"metadata": {"name": "check", "namespace": namespace}})
    _release(kube, _names(count), STEPS, "web:1", replicas)


def release_fleet(kube: Kube, count: int) -> float:
    """Releases the Rollouts of settle() all at once, and returns the seconds that it took."""
    return _release(kube, _names(count), STEPS, "web:2")


def ten_steps(kube: Kube) -> float:
    """The median of nine releases, after one to have pods and one to start the plugin."""
    times = []
    for number in range(11):
        times.append(_release(kube, ["default-solo"], [PLUGIN_STEP] * 10, f"solo:{number}"))
        time.sleep(IDLE)
    return statistics.median(times[2:])


def floor(kube: Kube, count: int) -> float:
    """The fleet's ReplicaSet changes with no controller, in rounds that wait for their pods."""

    def scale(suffix: str, size: int, *, create: bool = False) -> float:
        def write(name: str) -> None:
            spec = pods(name + suffix, "web", size)
            replica_set = manifest("apps/v1", "ReplicaSet", name + suffix, **spec)
            if create:
                kube.create(replica_set)
            else:
                namespace = replica_set["metadata"]["namespace"]
                kube.patch("ReplicaSet", name + suffix, {"spec": {"replicas": size}}, namespace)

        def is_there(replica_set: Object) -> bool:
            status = replica_set["status"]
            pods = (status["replicas"], status.get("availableReplicas", 0))
            return bool(replica_set["metadata"]["name"].endswith(suffix) and pods == (size, size))

        return until_all(
            kube, "ReplicaSet", count, lambda: _for_each(_names(count), write), is_there
        )

    make_namespaces(kube, _namespaces(count))
    scale("-old", 2, create=True)
    rounds = [scale("-new", 1, create=True), scale("-old", 1), scale("-new", 2), scale("-old", 0)]
    return sum(rounds)
