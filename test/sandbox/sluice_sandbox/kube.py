"""A small Kubernetes client. Objects are plain dictionaries."""

import copy
import http.client
import json
import select
import ssl
import threading
from base64 import b64decode
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode, urlsplit

Object = dict[str, Any]
Objects = list[Object]
_Client = TypeVar("_Client", bound="Kube")

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(OSError):
    """The API server refused a request. `status` is the HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@dataclass(frozen=True)
class _Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool


class Kube:
    """A client for one of the sandbox's kubeconfig files. Threads may share it.

    A kind is written "Rollout" or "rollouts". `namespace` defaults to the client's own, and ""
    means all of them.
    """

    def __init__(self, kubeconfig: Path, namespace: str = "default") -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = b64decode(cluster["certificate-authority-data"]).decode()
        self.namespace = namespace
        self._address = urlsplit(cluster["server"]).netloc
        self._tls = ssl.create_default_context(cadata=authority)
        self._token = config["users"][0]["user"]["token"]
        self._resources: dict[str, _Resource] = {}
        self._thread = threading.local()

    def within(self: _Client, namespace: str) -> _Client:
        """Returns a client whose default namespace is another."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        """Like get(), but returns None if there is no such object."""
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != http.HTTPStatus.NOT_FOUND:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, *, labels: str = "") -> Objects:
        query = urlencode({"labelSelector": labels})
        items: Objects = self.request("GET", f"{self.path(kind, '', namespace)}?{query}")["items"]
        resource = self._resource(kind)
        return [{"apiVersion": resource.api_version, "kind": resource.kind, **i} for i in items]

    def create(self, obj: Object) -> Object:
        path = self.path(obj["kind"], "", obj["metadata"].get("namespace"))
        return self.request("POST", path, obj)

    def apply(self, obj: Object, *, manager: str = "test") -> Object:
        """Applies server-side, taking over any field that another manager owns."""
        path = self.path(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))
        query = urlencode({"fieldManager": manager, "force": "true"})
        return self.request("PATCH", f"{path}?{query}", obj, "application/apply-patch+yaml")

    def patch(
        self,
        kind: str,
        name: str,
        patch: Object | Objects,
        namespace: str | None = None,
        *,
        subresource: str = "",
        type: Literal["merge", "json", "strategic"] = "merge",
    ) -> Object:
        path = f"{self.path(kind, name, namespace)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, patch, _PATCH_TYPES[type])

    def delete(self, kind: str, name: str, namespace: str | None = None, **options: Any) -> None:
        """Deletes an object if it exists. options are the fields of DeleteOptions."""
        try:
            self.request("DELETE", self.path(kind, name, namespace), options)
        except ApiError as error:
            if error.status != http.HTTPStatus.NOT_FOUND:
                raise

    def watch(
        self,
        kind: str,
        namespace: str | None = None,
        *,
        labels: str = "",
        timeout: float | None = 60,
    ) -> Generator[tuple[str, Object], None, None]:
        """Yields (type, object): "ADDED" for all that exists at this call, then every change.

        Raises TimeoutError after `timeout` seconds without an event.
        """
        path = f"{self.path(kind, '', namespace)}?{urlencode({'labelSelector': labels})}"
        listing = self.request("GET", path)

        def events() -> Generator[tuple[str, Object], None, None]:
            yield from (("ADDED", item) for item in listing["items"])
            yield from self.changes(path, listing["metadata"]["resourceVersion"], timeout)

        return events()

    def changes(
        self, path: str, version: str, timeout: float | None
    ) -> Generator[tuple[str, Object], None, None]:
        """Yields the changes to a collection after a resourceVersion, resuming as needed."""
        while True:
            url = f"{path}{'&' if '?' in path else '?'}watch=true&resourceVersion={version}"
            with closing(self._connect(timeout)) as connection:
                for line in self._send(connection, "GET", url):
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    version = event["object"]["metadata"]["resourceVersion"]
                    yield event["type"], event["object"]

    def path(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        """Returns the URL path of an object, or of its collection."""
        resource = self._resource(kind)
        parts = ["/api" if resource.api_version == "v1" else "/apis", resource.api_version]
        namespace = self.namespace if namespace is None else namespace
        if resource.namespaced and namespace:
            parts += ["namespaces", namespace]
        return "/".join([*parts, resource.plural, name]).rstrip("/")

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Object:
        reply: Object = json.loads(
            self.exchange(method, path, body, **{"Content-Type": content_type})
        )
        return reply

    def exchange(self, method: str, path: str, body: object = None, **headers: str) -> bytes:
        """Sends a request on this thread's connection, and returns the raw reply."""
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self._connect(timeout=120)
        connection = self._thread.connection
        if connection.sock and _hung_up(connection.sock):
            connection.close()
        try:
            return self._send(connection, method, path, body, **headers).read()
        except ApiError:
            raise
        except BaseException:
            connection.close()
            raise

    def _connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, context=self._tls, timeout=timeout)

    def _send(
        self,
        connection: http.client.HTTPSConnection,
        method: str,
        path: str,
        body: object = None,
        **headers: str,
    ) -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self._token}", "User-Agent": "sandbox", **headers}
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        connection.request(method, path, data, headers)
        response = connection.getresponse()
        if response.status < http.HTTPStatus.BAD_REQUEST:
            return response
        text = response.read().decode(errors="replace")
        message = json.loads(text).get("message", text) if text.startswith("{") else text
        raise ApiError(response.status, f"{method} {path}: {message}")

    def _resource(self, kind: str) -> _Resource:
        if kind.lower() not in self._resources:
            self._discover()
        if kind.lower() not in self._resources:
            raise ApiError(http.HTTPStatus.NOT_FOUND, f"the server has no kind {kind}")
        return self._resources[kind.lower()]

    def _discover(self) -> None:
        """Learns each kind's preferred version. Of two groups with one kind, the first wins."""
        for root in ("/api", "/apis"):
            for group in json.loads(self.exchange("GET", root, Accept=_DISCOVERY))["items"]:
                for version in group["versions"]:
                    api = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for entry in version.get("resources", []):
                        kind, plural = entry["responseKind"]["kind"], entry["resource"]
                        resource = _Resource(api, kind, plural, entry["scope"] == "Namespaced")
                        self._resources.setdefault(kind.lower(), resource)
                        self._resources.setdefault(plural, resource)


def _hung_up(connection: ssl.SSLSocket) -> bool:
    """An idle connection has something to read only if the server has closed it."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))
