"""The pods' addresses, and the HTTP servers that stand in for their containers.

Kubernetes refuses loopback addresses for pods, and any other would take a network namespace. So
the addresses exist only behind a SOCKS5 server on loopback, through which the proxy connects.
"""

import io
import ipaddress
import itertools
import socket
import socketserver
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

from ..kube import Object

NODE = "sandbox"
VERSION_HEADER = "X-Version"

# Reserved for benchmarks, so that no pod has the address of a real host.
_ADDRESSES = ipaddress.IPv4Network("198.18.0.0/15")

_SOCKS5, _NO_AUTHENTICATION, _IPV4 = 5, 0, 1
_CONNECTED, _REFUSED = 0, 5


@dataclass
class _Server:
    """What runs in one pod."""

    pod: str
    version: str
    ports: set[int]  # empty if the pod declares none, and then it answers on all
    error_rate: float = 0.0
    errors_due: float = 0.0
    connections: set[socket.socket] = field(default_factory=set)

    def answer(self, with_body: bool) -> bytes:
        """Errors are spread evenly and not drawn, so that a few requests show the exact rate."""
        self.errors_due += self.error_rate
        fails = round(self.errors_due, 9) >= 1
        self.errors_due -= fails
        status = HTTPStatus.INTERNAL_SERVER_ERROR if fails else HTTPStatus.OK
        body = f"{self.version}\n".encode()
        head = (
            f"HTTP/1.1 {status.value} {status.phrase}\r\n"
            f"{VERSION_HEADER}: {self.version}\r\nX-Pod: {self.pod}\r\n"
            f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body * with_body


class Network:
    """The servers of all pods, by address. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._servers: dict[str, _Server] = {}
        self._numbers = itertools.count()

    def new_address(self) -> str:
        return str(_ADDRESSES[1 + next(self._numbers) % (_ADDRESSES.num_addresses - 2)])

    def serve(self, address: str, pod: Object, error_rate: float) -> None:
        """Starts a pod's server, or changes its error rate."""
        containers = pod["spec"]["containers"]
        ports = {port["containerPort"] for each in containers for port in each.get("ports", [])}
        server = _Server(pod["metadata"]["name"], _version(containers[0]["image"]), ports)
        with self._lock:
            self._servers.setdefault(address, server).error_rate = error_rate

    def stop(self, address: str) -> None:
        """Cuts the server's connections and refuses new ones, as a killed process would."""
        with self._lock:
            server = self._servers.pop(address, None)
            for connection in server.connections if server else ():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def server(self, address: str) -> socketserver.TCPServer:
        """Returns the SOCKS5 server, bound to HOST:PORT."""
        converse = self._converse

        class Handler(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(OSError, ValueError, struct.error):  # the client left, or is no proxy
                    converse(self.connection, self.rfile)

        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = True
            request_queue_size = socket.SOMAXCONN

        host, _, port = address.rpartition(":")
        return Server((host, int(port)), Handler)

    def _converse(self, connection: socket.socket, reader: io.BufferedIOBase) -> None:
        host, port = _read_destination(connection, reader)
        with self._lock:
            server = self._servers.get(host)
            if server is None or (server.ports and port not in server.ports):
                connection.sendall(_socks_reply(_REFUSED))
                return
            server.connections.add(connection)
        try:
            connection.sendall(_socks_reply(_CONNECTED))
            while method := _read_request(reader):
                with self._lock:
                    answer = server.answer(with_body=method != b"HEAD")
                connection.sendall(answer)
        finally:
            with self._lock:
                server.connections.remove(connection)


def _version(image: str) -> str:
    """The image's tag or digest."""
    _, colon, tag = image.rpartition("/")[2].rpartition(":")
    return tag if colon else "latest"


def _read_destination(connection: socket.socket, reader: io.BufferedIOBase) -> tuple[str, int]:
    """Speaks SOCKS5 up to the client's request. A name or an IPv6 address is no pod's."""
    _, methods = struct.unpack("BB", reader.read(2))
    reader.read(methods)
    connection.sendall(bytes([_SOCKS5, _NO_AUTHENTICATION]))
    (address_type,) = struct.unpack("xxxB", reader.read(4))
    if address_type != _IPV4:
        return "", 0
    host, port = struct.unpack("!4sH", reader.read(6))
    return socket.inet_ntoa(host), port


def _socks_reply(code: int) -> bytes:
    return struct.pack("BBxB6x", _SOCKS5, code, _IPV4)


def _read_request(reader: io.BufferedIOBase) -> bytes:
    """Reads one HTTP request, and returns its method: b"" once the client has left."""
    method = reader.readline().partition(b" ")[0]
    headers = {}
    while line := reader.readline().strip():
        name, _, value = line.lower().partition(b":")
        headers[name] = value
    if b"transfer-encoding" in headers:
        while size := int(reader.readline().partition(b";")[0], 16):
            reader.read(size + len(b"\r\n"))
        while reader.readline().strip():
            pass
    else:
        reader.read(int(headers.get(b"content-length", 0)))
    return method
