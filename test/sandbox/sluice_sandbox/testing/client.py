"""The sandbox's Kubernetes client, with what tests need on top."""

import hashlib
import json
import textwrap
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from ..cluster import Cluster
from ..kube import ApiError, Kube, Object, Objects
from .waiting import TIMEOUT, wait_for

# Owners before what they own, so that nothing is made again while these are removed.
_ARGO_KINDS = (
    "ApplicationSet",
    "Application",
    "AppProject",
    "Rollout",
    "Experiment",
    "AnalysisRun",
    "AnalysisTemplate",
    "ClusterAnalysisTemplate",
)
_SHOWN_SPEC = 2000  # characters


class Client(Kube):
    def __init__(self, cluster: Cluster, namespace: str = "default") -> None:
        super().__init__(cluster.kubeconfig, namespace)

    def apply(self, obj: Object | str, *, manager: str = "test") -> Object:
        """Applies a dictionary, or every document of YAML text. Returns the last object."""
        documents = yaml.safe_load_all(textwrap.dedent(obj)) if isinstance(obj, str) else [obj]
        return [Kube.apply(self, each, manager=manager) for each in documents if each][-1]

    def create_namespace(self, name: str) -> Object:
        return self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def wait_for(
        self,
        kind: str,
        name: str,
        condition: Callable[[Object], object] | None = None,
        *,
        namespace: str | None = None,
        timeout: float = TIMEOUT,
        what: str = "",
        **status: Any,
    ) -> Object:
        """Returns the object once condition(object) is true and its status has the given values.

        A status that is about an earlier generation does not count. `what` describes the
        condition to whoever reads that the time ran out.
        """
        __tracebackhide__ = True

        def matching() -> Object:
            obj = self.get(kind, name, namespace)
            seen = obj.get("status", {})
            generation = str(obj["metadata"].get("generation"))
            assert str(seen.get("observedGeneration", generation)) == generation, "an old status"
            has_values = {key: seen.get(key) for key in status} == status
            if not (has_values and (condition is None or condition(obj))):
                raise AssertionError(seen)  # pytest would cut the message of an `assert` short
            return obj

        return wait_for(matching, f"{kind} {name}: {what or status or 'a condition'}", timeout)

    def analysis(self, *metrics: Object) -> Object:
        """Makes an AnalysisTemplate of the metrics, and returns the step or gate that runs it."""
        name = f"analysis-{hashlib.sha256(json.dumps(metrics).encode()).hexdigest()[:6]}"
        template = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
        self.apply({**template, "metadata": {"name": name}, "spec": {"metrics": metrics}})
        return {"analysis": {"templates": [{"templateName": name}]}}

    def measurements(self, owner: str) -> Objects:
        """Returns those of the AnalysisRuns that the object of a name owns, oldest run first."""
        runs = sorted(self.list("AnalysisRun"), key=lambda r: r["metadata"]["creationTimestamp"])
        return [
            measurement
            for run in runs
            if any(each["name"] == owner for each in run["metadata"].get("ownerReferences", []))
            for result in run.get("status", {}).get("metricResults", [])
            for measurement in result.get("measurements", [])
        ]

    def events(self, name: str | None = None, namespace: str | None = None) -> Objects:
        """Returns the Events of the namespace, or those about one object, oldest first."""
        events = self.list("Event", namespace)
        events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [event for event in events if name in (None, event["involvedObject"].get("name"))]

    def remove_argo_objects(self) -> None:
        """Deletes them in every namespace, finalizers or not. What they own follows."""
        for obj in self._everywhere(*_ARGO_KINDS):
            kind, metadata = obj["kind"], obj["metadata"]
            name, namespace = metadata["name"], metadata.get("namespace")
            if metadata.get("finalizers"):
                with suppress(ApiError):  # the garbage collector was quicker
                    self.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)
            self.delete(kind, name, namespace)

    def dump(self, namespace: str) -> str:
        """Describes the cluster for a person who reads a failure."""
        lines = []
        for obj in self._everywhere(*_ARGO_KINDS):
            lines.append(f"{_title(obj)}:\n  spec: {json.dumps(obj.get('spec'))[:_SHOWN_SPEC]}")
            if "status" in obj:
                status = yaml.safe_dump({"status": obj["status"]}, width=160)
                lines.append(textwrap.indent(status.rstrip(), "  "))
        for obj in self._everywhere("ReplicaSet", "Job"):
            if obj["metadata"]["namespace"].startswith(namespace):
                counts = {k: v for k, v in obj["status"].items() if isinstance(v, int)}
                lines.append(f"{_title(obj)}: wants {obj['spec'].get('replicas', 1)}, {counts}")
        for event in self._everywhere("Event"):
            about = event["involvedObject"]
            is_sluices = about["kind"] in (*_ARGO_KINDS, "ConfigMap")
            if is_sluices and about.get("namespace", "").startswith(namespace):
                lines.append(f"event {about['name']} {event['reason']}: {event.get('message')}")
        return "\n".join(lines)

    def _everywhere(self, *kinds: str) -> Iterator[Object]:
        for kind in kinds:
            with suppress(OSError):  # a test may remove a CRD, or the server
                yield from self.list(kind, "")


class Remote:
    """Another cluster, which has the test's namespace too."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.cluster = cluster
        self.name = cluster.name
        self.server = cluster.server
        self.kube = Client(cluster, namespace)
        self.kube.create_namespace(namespace)

    def secret(self, labels: Mapping[str, str] | None = None) -> Object:
        """Returns the Secret that makes the cluster a destination, to apply at home."""
        authority = b64encode(self.cluster.certificate.read_bytes()).decode()
        config = {"bearerToken": self.cluster.token, "tlsClientConfig": {"caData": authority}}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": f"cluster-{self.name}",
                "labels": {"argocd.argoproj.io/secret-type": "cluster", **(labels or {})},
            },
            "stringData": {"name": self.name, "server": self.server, "config": json.dumps(config)},
        }


def _title(obj: Object) -> str:
    return f"{obj['kind']} {obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"
