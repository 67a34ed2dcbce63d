"""The shop, released in two waves: what the demo and the story tests set up and look at."""

import json
from pathlib import Path
from string import Template

from sluice_sandbox import Object, Sandbox

HERE = Path(__file__).resolve().parent
CHART = HERE / "shop"
WAVES = ("staging", "production")


class Shop:
    """The ApplicationSet is in the namespace `home`, and each wave in `prefix` + its name."""

    def __init__(self, sandbox: Sandbox, home: str, prefix: str = "") -> None:
        self.repository = f"{prefix}charts"
        self._sandbox = sandbox
        self._kube = sandbox.cluster.kube.within(home)
        self._prefix = prefix

    def push(self, version: str) -> None:
        self._sandbox.push_chart(CHART, version, self.repository)

    def install(
        self,
        step_plugin: Object,
        gate_plugin: Object,
        on_failure: str,
        approval: bool = False,
        host: str = "",
    ) -> None:
        """Pushes version 1.0.0, and applies the ApplicationSet that follows the chart.

        With approval, the first gate waits for a person, and not for 2 s. With a host,
        production has an HTTPRoute for it.
        """
        self.push("1.0.0")
        manifest = Template((HERE / "applicationset.yaml").read_text()).substitute(
            repository=f"{self._sandbox.registry}/{self.repository}",
            prometheus=self._sandbox.prometheus,
            namespace_prefix=self._prefix,
            on_failure=on_failure,
            host=host,
            pause=json.dumps({} if approval else {"duration": "2s"}),
            step_plugin=json.dumps(step_plugin),
            gate_plugin=json.dumps(gate_plugin),
        )
        apply = ("apply", "--server-side", "--validate=false", "--filename=-")
        self._sandbox.cluster.kubectl(*apply, f"--namespace={self._kube.namespace}", stdin=manifest)

    def release(self) -> Object:
        """Returns the set's status.release: its phase and message."""
        release: Object = (
            self._kube.get("ApplicationSet", "shop").get("status", {}).get("release", {})
        )
        return release

    def rollout(self, wave: str) -> Object | None:
        return self._kube.find("Rollout", "shop", self._prefix + wave)

    def is_paused(self, wave: str) -> bool:
        return bool((self.rollout(wave) or {}).get("status", {}).get("pauseConditions"))

    def pods(self, wave: str) -> dict[str, int]:
        """Returns how many pods of each version a wave has; 0 for those that it once had."""
        return {
            each["spec"]["template"]["metadata"]["labels"]["version"]: each["status"]["replicas"]
            for each in self._kube.list("ReplicaSet", self._prefix + wave)
        }

    def analyses(self, wave: str) -> list[str]:
        """Returns the phases of a wave's AnalysisRuns, sorted."""
        runs = self._kube.list("AnalysisRun", self._prefix + wave)
        return sorted(run.get("status", {}).get("phase", "") for run in runs)

    def settled(self, phase: str, version: str) -> bool:
        """Tells whether the release is in a phase, with only one version's pods in any wave."""
        running = ({v for v, count in self.pods(wave).items() if count} for wave in WAVES)
        return all(each == {version} for each in running) and self.release().get("phase") == phase
