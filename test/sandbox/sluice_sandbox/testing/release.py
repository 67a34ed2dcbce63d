"""One Rollout, and what a person does with it."""

from collections.abc import Callable
from typing import Any

import pytest

from ..kube import Object
from .client import Client
from .command import Command
from .controller import Controller
from .manifests import pod_annotations, rollout
from .waiting import TIMEOUT


class Release:
    """Each wait returns what it waited for, and fails the test after `timeout` seconds."""

    def __init__(
        self, kube: Client, controller: Controller, sluice: Command, name: str = "web"
    ) -> None:
        self.name = name
        self.timeout = TIMEOUT
        self._kube = kube
        self._controller = controller
        self._sluice = sluice

    def named(self, name: str) -> "Release":
        """Returns another Rollout, for tests of two releases at once."""
        return Release(self._kube, self._controller, self._sluice, name)

    def analysis(self, *metrics: Object) -> Object:
        """Makes an AnalysisTemplate of the metrics, and returns the step or gate that runs it."""
        return self._kube.analysis(*metrics)

    def create(self, *steps: Object, **options: Any) -> Object:
        """Makes the Rollout, and waits for its first revision, which runs no step.

        options are those of rollout(). A controller that has never been started is started.
        """
        __tracebackhide__ = True
        self._controller.start_once()
        self._kube.apply(rollout(self.name, steps=steps, **options))
        return self.wait_until_healthy()

    def start(self, image: str = "web:2", *, pod: Object | None = None) -> None:
        """Starts a release of an image. pod says how its pods behave: {"error-rate": 0.5}."""
        template = self._kube.get("Rollout", self.name)["spec"]["template"]
        main, *others = template["spec"]["containers"]
        was = template["metadata"].get("annotations", {})
        annotations = pod_annotations(pod, instead_of=was)
        if (
            main["image"] == image
            and {k: v for k, v in annotations.items() if v != was.get(k)} == {}
        ):
            pytest.fail(f"Rollout {self.name} has {image} already, so no release would start")
        change: Object = {"spec": {"containers": [{**main, "image": image}, *others]}}
        if annotations:
            change["metadata"] = {"annotations": annotations}
        self._kube.patch("Rollout", self.name, {"spec": {"template": change}})

    def promote(self, *, full: bool = False) -> None:
        self._sluice("promote", f"rollout/{self.name}", *["--full"] * full)

    def abort(self) -> None:
        self._sluice("abort", f"rollout/{self.name}")

    def retry(self) -> None:
        self._sluice("retry", f"rollout/{self.name}")

    @property
    def status(self) -> Object:
        status: Object = self._kube.get("Rollout", self.name).get("status", {})
        return status

    def step(self, index: int = 0, operation: str = "Run") -> Object:
        """Returns a plugin step's entry in status.canary.stepPluginStatuses.

        operation is Run, Terminate or Abort. Raises LookupError if there is no such entry.
        """
        return _step(self.status, index, operation)

    def measurements(self) -> list[Object]:
        """Returns those of every metric of the Rollout's AnalysisRuns, oldest run first."""
        return self._kube.measurements(self.name)

    def wait_until_healthy(self) -> Object:
        """Returns the status. Fails at once if the release is aborted or the spec is invalid."""
        __tracebackhide__ = True
        return self._wait_for_phase("Healthy")

    def wait_until_paused(self) -> Object:
        """Returns the status. Fails at once if the release ends instead."""
        __tracebackhide__ = True
        return self._wait_for_phase("Paused")

    def wait_until_aborted(self) -> Object:
        """Returns the status. Fails at once if the release becomes Healthy instead."""
        __tracebackhide__ = True
        return self._wait_for_phase("Aborted")

    def wait_for_message(self, *parts: str) -> Object:
        """Returns the status once its message has all the parts."""
        __tracebackhide__ = True
        return self._wait(
            f"a message with {parts}", lambda status: all(p in status["message"] for p in parts)
        )

    def wait_for_step(self, index: int, phase: str, operation: str = "Run") -> Object:
        """Returns step() once it has a phase, such as Running, Successful, Failed or Error."""
        __tracebackhide__ = True
        status = self._wait(
            f"{operation} of step {index} to be {phase}",
            lambda status: _step(status, index, operation)["phase"] == phase,
        )
        return _step(status, index, operation)

    def _wait_for_phase(self, wanted: str) -> Object:
        __tracebackhide__ = True
        status = self._wait(wanted, lambda seen: _phase(seen) in (wanted, *_ENDS))
        if _phase(status) != wanted:
            message = status.get("message", "")
            pytest.fail(f"Rollout {self.name} is {_phase(status)}, not {wanted}. {message}")
        return status

    def _wait(self, what: str, holds: Callable[[Object], bool]) -> Object:
        __tracebackhide__ = True
        status: Object = self._kube.wait_for(
            "Rollout", self.name, lambda obj: holds(obj["status"]), timeout=self.timeout, what=what
        )["status"]
        return status


_ENDS = ("Healthy", "Aborted", "Invalid")


def _phase(status: Object) -> str:
    """A command shows in the status at once, and in `phase` only after the controller's pass."""
    phase: str = status["phase"]
    if status.get("abort"):
        return "Aborted" if phase == "Degraded" else "Aborting"
    if status.get("message", "").startswith("InvalidSpec"):
        return "Invalid"
    spec_pause = "manually paused" in status.get("message", "")
    if phase == "Paused" and not (status.get("pauseConditions") or spec_pause):
        return "Progressing"
    return phase


def _step(status: Object, index: int, operation: str) -> Object:
    entries: list[Object] = status.get("canary", {}).get("stepPluginStatuses", [])
    for entry in reversed(entries):
        if (entry["index"], entry["operation"]) == (index, operation):
            return entry
    raise LookupError(f"step {index} has no {operation} among {entries}")
