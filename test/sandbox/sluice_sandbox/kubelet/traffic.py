"""Counters of the requests that ready pods would serve, in Prometheus' text format."""

import re
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..kube import Object


@dataclass
class _Counters:
    counted_at: float
    labels: str = ""
    request_rate: float = 0.0
    error_rate: float = 0.0
    requests: float = 0.0
    errors: float = 0.0

    def advance(self, now: float) -> None:
        served = self.request_rate * (now - self.counted_at)
        self.requests += served
        self.errors += served * self.error_rate
        self.counted_at = now


class Traffic:
    """The counters of every pod, by UID. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pods: dict[str, _Counters] = {}

    def set_rates(self, pod: Object, request_rate: float, error_rate: float) -> None:
        with self._lock:
            now = time.monotonic()
            counters = self._pods.setdefault(pod["metadata"]["uid"], _Counters(now))
            counters.advance(now)
            counters.labels = _labels(pod["metadata"])
            counters.request_rate, counters.error_rate = request_rate, error_rate

    def forget(self, uid: str) -> None:
        with self._lock:
            self._pods.pop(uid, None)

    def render(self) -> str:
        requests = ["# TYPE http_requests_total counter\n"]
        errors = ["# TYPE http_errors_total counter\n"]
        with self._lock:
            now = time.monotonic()
            for counters in self._pods.values():
                counters.advance(now)
                if counters.requests:
                    requests.append(f"http_requests_total{counters.labels} {counters.requests}\n")
                    errors.append(f"http_errors_total{counters.labels} {counters.errors}\n")
        return "".join(requests + errors)

    def server(self, address: str) -> ThreadingHTTPServer:
        """Returns a server that is bound to HOST:PORT and answers every GET with render()."""
        render = self.render

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                body = render().encode()
                self.send_response_only(HTTPStatus.OK)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        host, _, port = address.rpartition(":")
        return ThreadingHTTPServer((host, int(port)), Handler)


def _labels(metadata: Object) -> str:
    """Kubernetes allows nothing in these values that would need escaping."""
    labels = {re.sub(r"\W|^(?=\d)", "_", k): v for k, v in metadata.get("labels", {}).items()}
    labels |= {"namespace": metadata["namespace"], "pod": metadata["name"]}
    return "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"
