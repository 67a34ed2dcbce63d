"""A pod's state as a function of its behaviour and its age. No I/O."""

import math
import time
from dataclasses import dataclass

from ..kube import Object
from .behaviour import Behaviour


@dataclass(frozen=True)
class State:
    phase: str
    containers_ready: bool = False
    ready: bool = False
    waiting: tuple[str, str] | None = None
    exit_code: int | None = None
    address: str = ""


KILLED = State("Failed", exit_code=137)


def state_at(pod: Object, behaviour: Behaviour, age: float) -> tuple[State, float]:
    """Returns the pod's state, and the age at which it next changes by itself."""
    if behaviour.waiting:
        return State("Pending", waiting=behaviour.waiting), math.inf
    if age >= behaviour.end.seconds:
        return _ended(pod["spec"]["restartPolicy"], behaviour.end.exit_code), math.inf
    if age < behaviour.ready_after:
        return State("Running"), min(behaviour.ready_after, behaviour.end.seconds)
    return State("Running", containers_ready=True, ready=_gates_open(pod)), behaviour.end.seconds


def status_patch(pod: Object, state: State, now: float, reported: State | None) -> Object:
    """Returns a strategic merge patch, which leaves others' conditions as they are."""
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))
    started = pod["status"].get("startTime", timestamp)
    before = _conditions_of(reported) if reported else {}
    conditions = [
        {"type": name, "status": str(value), "lastTransitionTime": timestamp}
        for name, value in _conditions_of(state).items()
        if before.get(name) != value
    ]
    crashes = state.phase == "Running" and state.waiting is not None
    containers = [
        {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": state.containers_ready,
            "restartCount": int(crashes),
            "state": _container_state(state, started, timestamp),
            **({"lastState": _terminated(state, started, timestamp)} if crashes else {}),
        }
        for container in pod["spec"]["containers"]
    ]
    status = {"phase": state.phase, "startTime": started, "containerStatuses": containers}
    if state.address:
        status |= {"podIP": state.address, "podIPs": [{"ip": state.address}]}
    return {
        "metadata": {"uid": pod["metadata"]["uid"]},
        "status": {**status, "conditions": conditions} if conditions else status,
    }


def _ended(restart_policy: str, exit_code: int) -> State:
    if restart_policy == "Always" or (restart_policy == "OnFailure" and exit_code != 0):
        message = f"back-off restarting a container that exited with {exit_code}"
        return State("Running", waiting=("CrashLoopBackOff", message), exit_code=exit_code)
    return State("Failed" if exit_code else "Succeeded", exit_code=exit_code)


def _conditions_of(state: State) -> dict[str, bool]:
    return {
        "Initialized": True,
        "PodScheduled": True,
        "ContainersReady": state.containers_ready,
        "Ready": state.ready,
    }


def _gates_open(pod: Object) -> bool:
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", [])}
    gates = pod["spec"].get("readinessGates", [])
    return all(conditions.get(gate["conditionType"]) == "True" for gate in gates)


def _container_state(state: State, started: str, now: str) -> Object:
    if state.waiting:
        return {"waiting": {"reason": state.waiting[0], "message": state.waiting[1]}}
    if state.exit_code is None:
        return {"running": {"startedAt": started}}
    return _terminated(state, started, now)


def _terminated(state: State, started: str, now: str) -> Object:
    reason = "Error" if state.exit_code else "Completed"
    times = {"startedAt": started, "finishedAt": now}
    return {"terminated": {"exitCode": state.exit_code, "reason": reason, **times}}
