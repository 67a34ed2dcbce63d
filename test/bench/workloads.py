"""The work that is measured. Each function returns its figures by name."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from contenders import METRIC_PLUGIN, STEP_PLUGIN, Running
from sluice_sandbox import Kube, Object

Figures = dict[str, float]

REPLICAS = 2
PATIENCE = 900  # seconds without a change
PLUGIN_STEP = {"plugin": {"name": STEP_PLUGIN, "config": {"phase": "Successful", "now": True}}}
ANALYSIS_STEP = {"analysis": {"templates": [{"templateName": "check"}]}}
METRIC = {
    "name": "check",
    "successCondition": "result < 1",
    "provider": {"plugin": {METRIC_PLUGIN: {"phase": "Successful", "now": True}}},
}


def _object(api_version: str, kind: str, name: str, **spec: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _pods(name: str, image: str, replicas: int) -> Object:
    labels = {"app": name}
    pod = {"containers": [{"name": "main", "image": image}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}


def _for_each(names: Iterable[str], action: Callable[[str], object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, names))


def _until_all(
    kube: Kube, kind: str, count: int, start: Callable[[], None], done: Callable[[Object], bool]
) -> float:
    """Runs start(), and returns the seconds until done() has been true of `count` objects."""
    finished = set()
    with closing(kube.watch(kind, timeout=PATIENCE)) as events, ThreadPoolExecutor(1) as pool:
        began = time.monotonic()
        starting = pool.submit(start)
        for _, obj in events:
            if done(obj):
                finished.add(obj["metadata"]["name"])
            if len(finished) == count:
                break
        seconds = time.monotonic() - began
        starting.result()
    return seconds


def _release(kube: Kube, names: list[str], steps: list[Object], image: str) -> float:
    def apply(name: str) -> None:
        spec = _pods(name, image, REPLICAS) | {"strategy": {"canary": {"steps": steps}}}
        kube.apply(_object("argoproj.io/v1alpha1", "Rollout", name, **spec))

    def is_healthy(rollout: Object) -> bool:
        status = rollout.get("status", {})
        return bool(
            rollout["spec"]["template"]["spec"]["containers"][0]["image"] == image
            and status.get("observedGeneration") == str(rollout["metadata"]["generation"])
            and status.get("phase") == "Healthy"
        )

    return _until_all(kube, "Rollout", len(names), lambda: _for_each(names, apply), is_healthy)


def _writes_when_quiet(running: Running) -> int:
    """Events may be sent long after the release, and they count too."""
    before, after = -1, running.writes()
    while after != before:
        time.sleep(2)
        before, after = after, running.writes()
    return after


def _names(count: int) -> list[str]:
    return [f"web-{number}" for number in range(count)]


def fleet(kube: Kube, running: Running, count: int) -> Figures:
    steps: list[Object] = [{"setWeight": 50}, PLUGIN_STEP, ANALYSIS_STEP, {"setWeight": 100}]
    kube.apply(_object("argoproj.io/v1alpha1", "AnalysisTemplate", "check", metrics=[METRIC]))
    _release(kube, _names(count), steps, "web:1")
    writes = _writes_when_quiet(running)
    cpu = running.cpu_seconds()
    seconds = _release(kube, _names(count), steps, "web:2")
    return {
        "Time until all are Healthy, s": seconds,
        "API writes per release": (_writes_when_quiet(running) - writes) / count,
        "CPU time, s": running.cpu_seconds() - cpu,
        "Peak memory, MiB": running.peak_mib,
    }


def ten_steps(kube: Kube) -> Figures:
    """The first release starts the plugin, and the second is timed."""
    steps: list[Object] = [PLUGIN_STEP] * 10
    times = [_release(kube, ["solo"], steps, f"solo:{number}") for number in range(3)]
    return {"One release of ten plugin steps, s": times[-1]}


def floor(kube: Kube, count: int) -> Figures:
    """The fleet's ReplicaSet changes with no controller, in rounds that wait for their pods."""

    def scale(*sizes: tuple[str, int]) -> float:
        def apply(name: str) -> None:
            for suffix, replicas in sizes:
                spec = _pods(name + suffix, "web", replicas)
                kube.apply(_object("apps/v1", "ReplicaSet", name + suffix, **spec))

        def is_there(replica_set: Object) -> bool:
            status = replica_set["status"]
            pods = (status["replicas"], status.get("availableReplicas", 0))
            return any(
                replica_set["metadata"]["name"].endswith(suffix) and pods == (size, size)
                for suffix, size in sizes
            )

        def start() -> None:
            _for_each(_names(count), apply)

        return _until_all(kube, "ReplicaSet", count * len(sizes), start, is_there)

    scale(("-old", 2))
    rounds = [("-new", 1), ("-old", 1), ("-new", 2), ("-old", 0)]
    return {"Time until all are Healthy, s": sum(scale(each) for each in rounds)}
