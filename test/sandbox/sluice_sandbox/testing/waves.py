"""An ApplicationSet that releases a chart in two waves, with gates between them."""

from collections.abc import Callable

import pytest

from ..kube import Object
from . import identity
from .charts import Charts
from .client import Client
from .command import Command
from .controller import Controller
from .waiting import TIMEOUT

_WAVES = ("staging", "production")
_ENDS = ("Healthy", "Halted", "RolledBack")
_TEMPLATES = {
    "version.yaml": """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "{{ .Release.Name }}"}
        data: {version: "{{ .Chart.Version }}"}
        """
}


class Waves:
    """The Applications are NAME-staging and NAME-production, both in the test's namespace.

    Each wait returns what it waited for, and fails the test after `timeout` seconds.
    """

    def __init__(
        self, kube: Client, controller: Controller, sluice: Command, charts: Charts
    ) -> None:
        self.name = "web"
        self.timeout = TIMEOUT
        self._kube = kube
        self._controller = controller
        self._sluice = sluice
        self._charts = charts

    def analysis(self, *metrics: Object) -> Object:
        """Makes an AnalysisTemplate of the metrics, and returns the gate that runs it."""
        return self._kube.analysis(*metrics)

    def create(self, *gates: Object, on_failure: str = "Halt") -> Object:
        """Makes the set, and waits for version 1.0.0, which runs no gate.

        A controller that has never been started is started.
        """
        __tracebackhide__ = True
        identity.grant(self._kube, apply_role=True)
        self._controller.start_once()
        url = self._charts.push(self.name, "1.0.0", _TEMPLATES)
        source = {"repoURL": url, "targetRevision": "1.0.0"}
        self._kube.apply(self._manifest(source, list(gates), on_failure))
        return self.wait_until_healthy()

    def start(self, version: str = "1.1.0") -> None:
        """Pushes a version of the chart, and starts its release."""
        self._charts.push(self.name, version, _TEMPLATES)
        template = {"spec": {"source": {"targetRevision": version}}}
        self._kube.patch("ApplicationSet", self.name, {"spec": {"template": template}})

    def promote(self, *, full: bool = False) -> None:
        self._sluice("promote", f"applicationset/{self.name}", *["--full"] * full)

    def abort(self) -> None:
        self._sluice("abort", f"applicationset/{self.name}")

    @property
    def status(self) -> Object:
        """The set's status.release."""
        status: Object = self._kube.get("ApplicationSet", self.name)["status"]["release"]
        return status

    def gate(self, index: int = 0) -> Object:
        """Returns a gate's entry in status.release.steps[0].gates."""
        return _gate(self.status, index)

    def versions(self) -> dict[str, str]:
        """Returns the chart version that each wave runs."""
        maps = {wave: self._kube.get("ConfigMap", f"{self.name}-{wave}") for wave in _WAVES}
        return {wave: each["data"]["version"] for wave, each in maps.items()}

    def measurements(self) -> list[Object]:
        """Returns those of every metric of the set's AnalysisRuns, oldest run first."""
        return self._kube.measurements(self.name)

    def wait_until_healthy(self) -> Object:
        """Returns status.release. These three waits fail at once if the release ends otherwise."""
        __tracebackhide__ = True
        return self._wait_for_end("Healthy")

    def wait_until_halted(self) -> Object:
        __tracebackhide__ = True
        return self._wait_for_end("Halted")

    def wait_until_rolled_back(self) -> Object:
        __tracebackhide__ = True
        return self._wait_for_end("RolledBack")

    def wait_for_message(self, *parts: str) -> Object:
        """Returns status.release once its message has all the parts."""
        __tracebackhide__ = True
        return self._wait(
            f"a message with {parts}", lambda status: all(p in status["message"] for p in parts)
        )

    def wait_for_gate(self, index: int, phase: str) -> Object:
        """Returns gate() once it has a phase: Running, Successful, Failed or Skipped."""
        __tracebackhide__ = True
        status = self._wait(
            f"gate {index} to be {phase}", lambda status: _gate(status, index)["phase"] == phase
        )
        return _gate(status, index)

    def _wait_for_end(self, wanted: str) -> Object:
        __tracebackhide__ = True
        status = self._wait(wanted, lambda seen: seen["phase"] in _ENDS)
        if status["phase"] != wanted:
            message = status.get("message", "")
            pytest.fail(f"ApplicationSet {self.name} is {status['phase']}, not {wanted}. {message}")
        return status

    def _wait(self, what: str, holds: Callable[[Object], bool]) -> Object:
        __tracebackhide__ = True

        def reached(obj: Object) -> bool:
            status = obj["status"]["release"]
            return status["generation"] == obj["metadata"]["generation"] and holds(status)

        status: Object = self._kube.wait_for(
            "ApplicationSet", self.name, reached, timeout=self.timeout, what=what
        )["status"]["release"]
        return status

    def _manifest(self, source: Object, gates: list[Object], on_failure: str) -> Object:
        steps: list[Object] = [
            {"matchExpressions": [{"key": "wave", "operator": "In", "values": [wave]}]}
            for wave in _WAVES
        ]
        steps[0]["gates"] = gates
        destination = {"name": "in-cluster", "namespace": self._kube.namespace}
        return {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": self.name},
            "spec": {
                "generators": [{"list": {"elements": [{"wave": wave} for wave in _WAVES]}}],
                "strategy": {
                    "type": "RollingSync",
                    "onFailure": on_failure,
                    "rollingSync": {"steps": steps},
                },
                "template": {
                    "metadata": {"name": self.name + "-{{wave}}", "labels": {"wave": "{{wave}}"}},
                    "spec": {"project": "default", "source": source, "destination": destination},
                },
            },
        }


def _gate(status: Object, index: int) -> Object:
    gate: Object = status["steps"][0]["gates"][index]
    return gate
