"""A proxy between a controller and its API server, which can hold writes back."""

import http.client
import json
import ssl
import threading
from contextlib import closing, suppress
from urllib.parse import urlencode

from .http_server import HttpServer, Reply


class ApiProxy:
    """Attributes: held lists the paths of the writes that wait, and late their HTTP statuses."""

    def __init__(self, cluster, controller):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.certificate, cluster.key)
        self.held = []
        self.late = []
        self.failed = []
        self._failing = self._status = None
        self._server = HttpServer(tls)
        self._address = cluster.server.removeprefix("https://")
        self._tls = ssl.create_default_context(cafile=cluster.certificate)
        self._resources = ()
        self._released = threading.Event()

        config = json.loads(controller.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = self._server.route("*", self._answer)
        controller.kubeconfig.write_text(json.dumps(config))

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *_):
        self._server.__exit__()

    def hold(self, *resources):
        self._resources = resources

    def fail_reads(self, path, status=500):
        """Fails each GET of that path from now on, and lists them in `failed`."""
        self._failing, self._status = path, status

    def release(self):
        """Sends on all that was held, whether or not its sender still waits."""
        self._released.set()

    def writes(self):
        return [request.path for request in self._server.requests if _is_write(request)]

    def _answer(self, request):
        if request.method == "GET" and request.path == self._failing:
            self.failed.append(request.path)
            return Reply(self._status, b"etcd is down")
        if not (_is_write(request) and set(request.path.split("/")) & set(self._resources)):
            return self._forward(request)
        self.held.append(request.path)
        self._released.wait()
        reply = self._forward(request)
        self.late.append(reply.status)
        return reply

    def _forward(self, request):
        names = ("Authorization", "Accept", "Content-Type")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        connection = http.client.HTTPSConnection(self._address, context=self._tls)
        target = f"{request.path}?{urlencode(request.query)}"
        connection.request(request.method, target, request.body, headers)
        response = connection.getresponse()

        def pieces():
            with closing(connection), suppress(http.client.IncompleteRead):  # the sandbox ends
                yield from iter(response.read1, b"")

        return Reply(response.status, pieces())


def _is_write(request):
    return request.method != "GET" and "dryRun" not in request.query
