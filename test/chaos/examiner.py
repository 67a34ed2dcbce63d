"""The server that the `webhook` and `web` plugins ask. It knows which releases are bad."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from history import History
from plot import FIRST_VERSION, GATE, Release
from sluice_sandbox import Object

_LONGEST_THOUGHT_SECONDS = 0.2  # so that faults meet calls in flight


class Examiner:
    """It notes each answer in the history before it gives it.

    Attributes:
        versions: of each Git commit.
        judged: (app, version, wave, check) for each check that has had its verdict.
    """

    def __init__(self, history: History, releases: list[Release]) -> None:
        self.versions: dict[str, str] = {}
        self.judged: set[tuple[str, str, int, str]] = set()
        self._history = history
        self._asked: Counter[tuple[str, str, str]] = Counter()
        self._places = {
            (subject, release.version): (release, wave)
            for release in releases
            for wave, rollouts in [(0, [release.app.name]), *enumerate(release.app.waves)]
            for subject in rollouts
        }
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ConnectionError, json.JSONDecodeError):  # the plugin was killed
                    request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    status, body = answer(request)
                    self.send_response_only(status)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket.listen(128)
        self.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def _answer(self, request: Object) -> tuple[HTTPStatus, Object]:
        time.sleep(random.uniform(0, _LONGEST_THOUGHT_SECONDS))
        if "event" not in request:
            verdict = self._judge(request["name"], _tag(request["image"]), "errors", "passed")
            return HTTPStatus.OK, {"errors": 0.5 if verdict == "failed" else 0}
        if request["event"] != "run":
            return HTTPStatus.OK, {}

        if request["payload"] == GATE:
            revision = request["targets"][0]["newVersions"][0]
            version = self.versions.get(revision, revision)
            if (
                version == FIRST_VERSION
            ):  # RollingUpdate asks, as it cannot see what later waves run
                return HTTPStatus.OK, {}
        else:
            version = _tag(request["images"]["main"])
        verdict = self._judge(request["name"], version, request["payload"], "running")
        statuses = {"running": HTTPStatus.ACCEPTED, "failed": HTTPStatus.CONFLICT}
        return statuses.get(verdict, HTTPStatus.OK), {"message": verdict}

    def _judge(self, subject: str, version: str, check: str, at_first: str) -> str:
        """A flaw shows only at the second look, so one look is never enough."""
        verdict = at_first
        self._asked[subject, version, check] += 1
        if self._asked[subject, version, check] > 1:
            release, wave = self._places[subject, version]
            verdict = "failed" if release.flaw == (wave, check) else "passed"
            self.judged.add((release.app.name, version, wave, check))
        note = {"subject": subject, "version": version, "check": check, "verdict": verdict}
        self._history.note({**note, "at": time.monotonic()})
        return verdict


def _tag(image: str) -> str:
    return image.partition(":")[2]
