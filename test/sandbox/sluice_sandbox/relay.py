"""A TCP relay before an API server, which fails as networks and load balancers do."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from .cluster import Cluster


class Connection:
    """`abandoned` tells that the client has hung up, and `lost_bytes` what was not passed on."""

    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        self.abandoned = False
        self.lost_bytes = 0
        self._client, self._server = client, server
        self._passes_requests = self._passes_replies = True
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for task in (self._pass_requests, self._pass_replies):
            threading.Thread(target=task, daemon=True).start()

    def mute(self) -> None:
        """From now on it passes nothing, not even the server's hanging up, and stays open."""
        self._passes_requests = self._passes_replies = False

    def deafen(self) -> None:
        """From now on it passes only what the client sends."""
        self._passes_replies = False

    def cut(self) -> None:
        for end in (self._client, self._server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self) -> None:
        with self._client, self._server:
            self._pump(self._client, self._server, lambda: self._passes_requests)
            self.abandoned = True
            self.cut()

    def _pass_replies(self) -> None:
        self._pump(self._server, self._client, lambda: self._passes_replies)
        if self._passes_replies:
            self.cut()

    def _pump(self, source: socket.socket, sink: socket.socket, passes: Callable[[], bool]) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                if passes():
                    sink.sendall(data)
                else:
                    self.lost_bytes += len(data)


class Relay:
    """`server` is the URL for a kubeconfig. TLS and HTTP/2 pass through untouched."""

    def __init__(self, cluster: Cluster) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._target = ("127.0.0.1", urlsplit(cluster.server).port or 0)
        self._connections: list[Connection] = []
        self._admitting = threading.Lock()
        self.server = f"https://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self) -> "Relay":
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def connections(self) -> list[Connection]:
        """Returns those that are open, oldest first."""
        return [each for each in self._connections if not each.abandoned]

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keeps new connections waiting."""
        with self._admitting:
            yield

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._admit(self._listener.accept()[0])

    def _admit(self, client: socket.socket) -> None:
        with self._admitting:
            try:
                server = socket.create_connection(self._target)
            except OSError:
                client.close()
            else:
                self._connections = [*self.connections(), Connection(client, server)]
