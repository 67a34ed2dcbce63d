"""Every version of every object that matters, in order, read from etcd itself.

A watch through an API server would have a gap at each of its restarts. Notes about what happened
outside Kubernetes are written to the same etcd, which puts them in the same order.
"""

import json
import threading
import time
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

from sluice_sandbox import Object
from waiting import Finding, wait_for

# Built-in kinds are otherwise stored as protobuf.
API_SERVER_FLAGS = ("--storage-media-type=application/json",)

_NOTES, _MARKS = "/chaos/notes", "/chaos/marks"
_FOLDERS = (
    *("argoproj.io", "events", "replicasets", "pods", "jobs", "secrets", "poddisruptionbudgets"),
    *("services/specs", "ingress", "gateway.networking.k8s.io/httproutes", "traefik.io"),
)
_PREFIXES = (_NOTES, *(f"/local/{folder}/" for folder in _FOLDERS))


@dataclass(frozen=True)
class Entry:
    """An object, or a note, whose kind is in lower case. `gone` marks a deletion."""

    kind: str
    object: Object
    seen_at: float  # in seconds since 1970, and a little after it happened
    gone: bool = False


class History:
    """Hands each entry to `reader`, on a thread of its own, and appends it to `file`."""

    def __init__(self, etcd: str, reader: Callable[[Entry], None], file: Path) -> None:
        self._address = etcd.removeprefix("http://")
        self._reader = reader
        self._marks: set[str] = set()
        self._latest: dict[str, bytes] = {}
        everything = {"key": _encode("/"), "range_end": _encode("0"), "start_revision": 1}
        events = self._post("watch", {"create_request": everything})
        self._thread = threading.Thread(target=self._follow, args=(events, file), daemon=True)
        self._thread.start()

    def note(self, kind: str, **members: Any) -> None:
        self._put(_NOTES, {"kind": kind, **members, "at": time.time()})

    def catch_up(self) -> None:
        """Returns when the reader has had all that has happened so far."""
        mark = f"{_MARKS}/{uuid.uuid4().hex}"
        self._put(mark, {})
        wait_for(lambda: mark in self._marks or not self._thread.is_alive(), "the watch of etcd")
        self.check_following()

    def check_following(self) -> None:
        if not self._thread.is_alive():
            raise Finding("the history has broken off, so nothing more can be judged")

    def _follow(self, events: HTTPResponse, path: Path) -> None:
        with path.open("w", buffering=1) as file:
            for line in events:
                for event in json.loads(line).get("result", {}).get("events", []):
                    if entry := self._entry(event):
                        print(json.dumps(vars(entry)), file=file)
                        self._reader(entry)

    def _entry(self, event: Object) -> Entry | None:
        key = b64decode(event["kv"]["key"]).decode()
        if key.startswith(_MARKS):
            self._marks.add(key)
        if not key.startswith(_PREFIXES):
            return None
        gone = event.get("type") == "DELETE"
        if not gone:
            self._latest[key] = b64decode(event["kv"]["value"])
        obj = json.loads(self._latest.pop(key) if gone else self._latest[key])
        obj.get("metadata", {}).pop("managedFields", None)
        return Entry(obj["kind"], obj, time.time(), gone)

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
