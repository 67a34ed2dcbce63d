"""Every version of every object that matters, in order, read from etcd itself.

A watch through the API server would have a gap at each of its restarts. Notes about what happened
outside Kubernetes are written to the same etcd, which puts them in the same order.
"""

import json
import threading
import time
import uuid
from base64 import b64decode, b64encode
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse

from sluice_sandbox import Object
from waiting import wait_for

# Built-in kinds are otherwise stored as protobuf.
API_SERVER_FLAGS = ("--storage-media-type=application/json",)

_KINDS = {
    "/local/replicasets": "ReplicaSet",
    "/local/argoproj.io/rollouts": "Rollout",
    "/local/argoproj.io/applications": "Application",
    "/local/argoproj.io/applicationsets": "ApplicationSet",
    "/chaos/notes": "Note",
    "/chaos/marks": "Mark",
}


@dataclass(frozen=True)
class Entry:
    kind: str
    object: Object
    seen_at: float  # monotonic, and a little after it happened


class History:
    """Threads may share it. `entries` only grows."""

    def __init__(self, etcd: str) -> None:
        self.entries: list[Entry] = []
        self._address = etcd.removeprefix("http://")
        self._latest: dict[str, dict[str, Object]] = {kind: {} for kind in _KINDS.values()}
        everything = {"key": _encode("/"), "range_end": _encode("0"), "start_revision": 1}
        events = self._post("watch", {"create_request": everything})
        threading.Thread(target=self._follow, args=(events,), daemon=True).start()

    def latest(self, kind: str) -> dict[str, Object]:
        """Returns the objects that exist, by name."""
        return self._latest[kind].copy()

    def note(self, note: Object) -> None:
        self._put("/chaos/notes/all/latest", note)

    def catch_up(self) -> None:
        """Returns when all that has happened so far is among the entries."""
        mark = uuid.uuid4().hex
        self._put(f"/chaos/marks/all/{mark}", {})
        wait_for(lambda: mark in self._latest["Mark"], "the watch of etcd to catch up")

    def _follow(self, events: HTTPResponse) -> None:
        for line in events:
            for event in json.loads(line).get("result", {}).get("events", []):
                folder, *_, name = b64decode(event["kv"]["key"]).decode().rsplit("/", 2)
                if not (kind := _KINDS.get(folder)):
                    continue
                if event.get("type") == "DELETE":
                    del self._latest[kind][name]
                    continue
                obj = json.loads(b64decode(event["kv"]["value"]))
                obj.get("metadata", {}).pop("managedFields", None)
                self.entries.append(Entry(kind, obj, time.monotonic()))
                self._latest[kind][name] = obj

    def _put(self, key: str, value: Object) -> None:
        with self._post("kv/put", {"key": _encode(key), "value": _encode(json.dumps(value))}):
            pass

    def _post(self, method: str, body: Object) -> HTTPResponse:
        connection = HTTPConnection(self._address)
        connection.request("POST", f"/v3/{method}", json.dumps(body), {"Connection": "close"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response


def _encode(text: str) -> str:
    return b64encode(text.encode()).decode()
