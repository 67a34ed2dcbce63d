"""The sandbox's Kubernetes client, with what tests need on top."""

import json
import textwrap
from base64 import b64encode
from contextlib import suppress

import yaml

from sluice_sandbox import ApiError, Kube

from .waiting import wait_for

# Owners before what they own, so that nothing is made again while these are removed.
_ARGO_KINDS = (
    "ApplicationSet",
    "Application",
    "AppProject",
    "Rollout",
    "AnalysisRun",
    "AnalysisTemplate",
    "ClusterAnalysisTemplate",
)


class Client(Kube):
    def __init__(self, cluster, namespace="default"):
        super().__init__(cluster.kubeconfig, namespace)

    def apply(self, obj, *, manager="test"):
        """Applies a dictionary, or every document of YAML text. Returns the last object."""
        documents = yaml.safe_load_all(textwrap.dedent(obj)) if isinstance(obj, str) else [obj]
        return [Kube.apply(self, each, manager=manager) for each in documents if each][-1]

    def create_namespace(self, name):
        return self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def wait_for(self, kind, name, condition=None, *, namespace=None, timeout=90, **status):
        """Returns the object once condition(object) is true and its status has the given values.

        A status that is about an earlier generation does not count.
        """
        __tracebackhide__ = True

        def matching():
            obj = self.get(kind, name, namespace)
            seen = obj.get("status", {})
            generation = str(obj["metadata"].get("generation"))
            assert str(seen.get("observedGeneration", generation)) == generation, "an old status"
            assert {key: seen.get(key) for key in status} == status, seen
            assert condition is None or condition(obj), seen
            return obj

        return wait_for(matching, f"{kind} {name} {status or ''}", timeout)

    def events(self, name=None, namespace=None):
        """Returns the Events of the namespace, or those about one object, oldest first."""
        events = self.list("Event", namespace)
        events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [event for event in events if name in (None, event["involvedObject"].get("name"))]

    def remove_argo_objects(self):
        """Deletes them in every namespace, finalizers or not. What they own follows."""
        for obj in self._everywhere(*_ARGO_KINDS):
            kind, metadata = obj["kind"], obj["metadata"]
            name, namespace = metadata["name"], metadata.get("namespace")
            if metadata.get("finalizers"):
                with suppress(ApiError):  # the garbage collector was quicker
                    self.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)
            self.delete(kind, name, namespace)

    def dump(self, namespace):
        """Describes the cluster for a person who reads a failure."""
        lines = []
        for obj in self._everywhere(*_ARGO_KINDS):
            if "status" in obj:
                lines.append(yaml.safe_dump({_title(obj): obj["status"]}, width=160).rstrip())
        for obj in self._everywhere("ReplicaSet", "Job"):
            if obj["metadata"]["namespace"].startswith(namespace):
                counts = {k: v for k, v in obj["status"].items() if isinstance(v, int)}
                lines.append(f"{_title(obj)}: wants {obj['spec'].get('replicas', 1)}, {counts}")
        for event in self._everywhere("Event"):
            about = event["involvedObject"]
            if about.get("namespace", "").startswith(namespace) and about["kind"] in _ARGO_KINDS:
                lines.append(f"event {about['name']} {event['reason']}: {event.get('message')}")
        return "\n".join(lines)

    def _everywhere(self, *kinds):
        for kind in kinds:
            with suppress(ApiError, ConnectionError):  # a test may remove a CRD, or the server
                yield from self.list(kind, "")


class Remote:
    """Another cluster, which has the test's namespace too."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.name = cluster.name
        self.server = cluster.server
        self.kube = Client(cluster, namespace)
        self.kube.create_namespace(namespace)

    def secret(self, labels=None):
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


def _title(obj):
    return f"{obj['kind']} {obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"
