"""A cluster that one chart after another is deployed to."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from objects import Snapshot, key_of
from sluice_sandbox import ApiError, Cluster, Object

HOME = "sluice"

# No pod serves a chart's webhooks or APIs. So admission webhooks are stored but not called, and a
# call to any other fails for want of endpoints, without leaving the API server.
API_SERVER_FLAGS = (
    "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
    "--enable-aggregator-routing=true",
    "--allow-privileged=true",
)

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_KUBERNETES_OWN = ("events", "componentstatuses", "ipaddresses", "controllerrevisions")
_READY_AFTER = "sandbox.sluice.dev/ready-after"
_POLL_SECONDS = 0.5


class Mismatch(Exception):
    """Sluice, or Helm, did not get as far as it should have."""


class Stage:
    def __init__(self, cluster: Cluster, timeout: float) -> None:
        self.cluster = cluster
        self.kube = cluster.kube
        self._timeout = timeout
        self._namespace = ""
        self._before: set[str] = set()

    def open(self, namespace: str) -> None:
        """Makes a namespace. What exists now is in no later snapshot."""
        self._namespace = namespace
        self.kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        self._before = {obj["metadata"]["uid"] for _, obj in self._everything()}

    def close(self) -> None:
        """Removes what the chart has left, so that the next can use the same names."""
        for path, obj in self._new():
            with suppress(ApiError):
                if obj["metadata"].get("finalizers"):
                    self.kube.request(
                        "PATCH",
                        path,
                        {"metadata": {"finalizers": None}},
                        "application/merge-patch+json",
                    )
                self.kube.request("DELETE", path, {"propagationPolicy": "Background"})
        self.wait_until(lambda: not list(self._new()), lambda: "the chart's objects are not gone")

    def snapshot(self) -> Snapshot:
        """Leaves out Helm's record of the release, and Jobs that will delete themselves."""
        return {
            key_of(obj): obj
            for _, obj in self._new()
            if obj.get("type") != "helm.sh/release.v1"
            and not (obj["kind"] == "Job" and "ttlSecondsAfterFinished" in obj["spec"])
            and "deletionTimestamp" not in obj["metadata"]
        }

    def wait_until(self, done: Callable[[], object], state: Callable[[], str]) -> None:
        """Meanwhile it does a cloud's work."""
        deadline = time.monotonic() + self._timeout
        while not done():
            if time.monotonic() > deadline:
                raise Mismatch(f"after {self._timeout:g} s, {state()}")
            with suppress(ApiError):  # the object has gone meanwhile
                self._provide()
            time.sleep(_POLL_SECONDS)

    def wait_for_rest(self, activity: Callable[[], object], seconds: float) -> None:
        """Waits until activity() has given the same for that long."""
        last, since = activity(), time.monotonic()

        def at_rest() -> bool:
            nonlocal last, since
            if (now := activity()) != last:
                last, since = now, time.monotonic()
            return time.monotonic() - since >= seconds

        self.wait_until(at_rest, lambda: "it has not come to rest")

    def pod_versions(self) -> list[str]:
        return [p["metadata"]["resourceVersion"] for p in self.kube.list("Pod", self._namespace)]

    def _provide(self) -> None:
        """Gives out addresses and volumes, and spares pods their probes' initial delays."""
        kube = self.kube.within(self._namespace)
        address = {"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}}
        for obj in kube.list("Service") + kube.list("Ingress"):
            balanced = obj["kind"] == "Ingress" or obj["spec"]["type"] == "LoadBalancer"
            if balanced and not obj["status"].get("loadBalancer"):
                kube.patch(obj["kind"], obj["metadata"]["name"], address, subresource="status")
        for claim in kube.list("PersistentVolumeClaim"):
            if claim["status"]["phase"] != "Bound":
                bound = {"status": {"phase": "Bound"}}
                kube.patch(claim["kind"], claim["metadata"]["name"], bound, subresource="status")
        for pod in kube.list("Pod"):
            metadata = pod["metadata"]
            if metadata.get("ownerReferences") and _READY_AFTER not in metadata.get(
                "annotations", {}
            ):
                kube.patch(
                    "Pod", metadata["name"], {"metadata": {"annotations": {_READY_AFTER: "0"}}}
                )

    def _new(self) -> Iterator[tuple[str, Object]]:
        """Leaves out what controllers have made, and what is in Sluice's own namespace."""
        for path, obj in self._everything():
            metadata = obj["metadata"]
            derived = "ownerReferences" in metadata or any(
                label in metadata.get("labels", {})
                for label in (
                    "kube-aggregator.kubernetes.io/automanaged",
                    "apiserver.kubernetes.io/identity",
                )
            )
            if (
                metadata["uid"] not in self._before
                and metadata.get("namespace") != HOME
                and not derived
            ):
                yield path, obj

    def _everything(self) -> Iterator[tuple[str, Object]]:
        """Yields each object with its URL's path."""
        for root, api_version, kind, plural in self._kinds():
            try:
                items = self.kube.request("GET", f"{root}/{api_version}/{plural}")["items"]
            except ApiError as error:
                if error.status not in (404, 405):  # its CRD has just been deleted
                    raise
                continue
            for item in items:
                metadata = item["metadata"]
                scope = f"namespaces/{metadata['namespace']}/" if "namespace" in metadata else ""
                path = f"{root}/{api_version}/{scope}{plural}/{metadata['name']}"
                yield path, {**item, "apiVersion": api_version, "kind": kind}

    def _kinds(self) -> Iterator[tuple[str, str, str, str]]:
        """Yields each kind once, in the first version that has it, which is the preferred."""
        for root in ("/api", "/apis"):
            for group in json.loads(self.kube.exchange("GET", root, Accept=_DISCOVERY))["items"]:
                seen = set(_KUBERNETES_OWN)
                for version in group["versions"]:
                    api = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for entry in version.get("resources", []):
                        if "list" in entry["verbs"] and entry["resource"] not in seen:
                            seen.add(entry["resource"])
                            yield root, api, entry["responseKind"]["kind"], entry["resource"]
