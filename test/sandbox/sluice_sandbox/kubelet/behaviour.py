"""What a pod will do, as read from its spec and its sandbox.sluice.dev/ annotations."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..kube import Object
from .command import Outcome, parse_duration, predict

PREFIX = "sandbox.sluice.dev/"
ENDLESS = Outcome(math.inf)

_MISSING_IMAGE = re.compile(r"not-exist|[-:]error$")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Behaviour:
    """Times are seconds since the pod started."""

    waiting: tuple[str, str] | None = None  # why its containers never start: reason, message
    ready_after: float = 0.0
    end: Outcome = ENDLESS
    stop_delay: float = 0.0  # how long it lingers once deleted
    request_rate: float = 100.0
    error_rate: float = 0.0


def behaviour_of(pod: Object) -> Behaviour:
    """A pod with a bad annotation never starts, and its status says why."""
    try:
        return _read(pod)
    except ValueError as error:
        return Behaviour(waiting=("CreateContainerConfigError", str(error)))


def _read(pod: Object) -> Behaviour:
    spec = pod["spec"]
    containers = spec["containers"]
    annotations = pod["metadata"].get("annotations", {})

    def annotated(name: str, parse: Callable[[str], _T], default: _T) -> _T:
        try:
            return parse(annotations[PREFIX + name]) if PREFIX + name in annotations else default
        except ValueError as error:
            raise ValueError(f"annotation {PREFIX}{name}: {error}") from None

    for container in containers:
        if _MISSING_IMAGE.search(container["image"]):
            message = f'Back-off pulling image "{container["image"]}"'
            return Behaviour(waiting=("ImagePullBackOff", message))

    end = _end(containers, serves=spec["restartPolicy"] == "Always")
    if PREFIX + "exit-code" in annotations and math.isinf(end.seconds):
        end = Outcome()
    ready_after = annotated("ready-after", parse_duration, max(map(_start_delay, containers)))
    pre_stop = max(_hook_seconds(container, "preStop") for container in containers)
    return Behaviour(
        ready_after=ready_after if annotated("ready", _boolean, True) else math.inf,
        end=Outcome(
            annotated("run-for", parse_duration, end.seconds),
            annotated("exit-code", int, end.exit_code),
        ),
        stop_delay=annotated("stop-after", parse_duration, pre_stop),
        request_rate=annotated("request-rate", _number_up_to(1e9), Behaviour.request_rate),
        error_rate=annotated("error-rate", _number_up_to(1), Behaviour.error_rate),
    )


def _end(containers: list[Object], serves: bool) -> Outcome:
    """A server is down once one container ends. A job is done once all have."""
    unknown = ENDLESS if serves else Outcome()
    ends = [predict(c.get("command", []) + c.get("args", []), unknown) for c in containers]
    if serves:
        return min(ends, key=lambda end: end.seconds)
    return Outcome(max(end.seconds for end in ends), max(end.exit_code for end in ends))


def _start_delay(container: Object) -> float:
    probes = [container.get(name, {}) for name in ("startupProbe", "readinessProbe")]
    if any(predict(p.get("exec", {}).get("command", []), Outcome()).exit_code for p in probes):
        return math.inf
    delays: list[float] = [probe.get("initialDelaySeconds", 0) for probe in probes]
    return max(_hook_seconds(container, "postStart"), *delays)


def _hook_seconds(container: Object, name: str) -> float:
    hook = container.get("lifecycle", {}).get(name, {})
    if "sleep" in hook:
        return float(hook["sleep"]["seconds"])
    return predict(hook.get("exec", {}).get("command", []), Outcome()).seconds


def _boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError(f'{text!r} is neither "true" nor "false"')
    return text == "true"


def _number_up_to(limit: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not 0 <= float(text) <= limit:
            raise ValueError(f"{text!r} is not between 0 and {limit:g}")
        return float(text)

    return parse
