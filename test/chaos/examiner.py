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
from manifests import SECRET
from plot import ANCHOR, CANARY_CHECKS, FIRST_VERSION, GATE, Ending, Release
from sluice_sandbox import Object

LONG_CLEAN_UP_SECONDS = 15
_LONGEST_THOUGHT_SECONDS = 0.2  # so that faults meet calls in flight
_PATIENT = {"Retry-After": "2"}

_Answer = tuple[HTTPStatus, Object, dict[str, str]]


def complaint(version: str, check: str) -> str:
    return f"{check} finds a flaw in {version}"


class Examiner:
    """It notes each answer in the history before it gives it.

    Attributes:
        commits: the version of each.
        anchored: the anchor's last step is kept waiting.
    """

    def __init__(self, history: History, releases: list[Release]) -> None:
        self.commits: dict[str, str] = {}
        self.anchored = False
        self._history = history
        self._asked: Counter[tuple[str, str, str]] = Counter()
        self._executions: dict[str, Release] = {}
        self._long_clean_ups: dict[Release, tuple[str, float]] = {}  # an execution, and its start
        self._deadlines: dict[Release, float] = {}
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
                    status, body, headers = answer(request, self.headers["X-Token"])
                    self.send_response_only(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket.listen(128)
        self.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def end_clean_up(self, release: Release, within: float) -> None:
        """A release's long clean-up goes on until this is called, and then for `within` seconds."""
        self._deadlines.setdefault(release, time.time() + within)

    def _answer(self, request: Object, token: str | None) -> _Answer:
        time.sleep(random.uniform(0, _LONGEST_THOUGHT_SECONDS))
        if "event" not in request:
            version = _tag(request["image"])
            verdict = self._judge(request["name"], version, request["check"], None)
            return HTTPStatus.OK, {"errors": 0.5 if verdict == "failed" else 0}, {}
        if token != SECRET:
            return HTTPStatus.UNAUTHORIZED, {"message": "the token is wrong"}, {}
        return self._run(request) if request["event"] == "run" else self._clean_up(request)

    def _run(self, request: Object) -> _Answer:
        check = request["payload"]
        if check == GATE:
            revision = request["targets"][0]["newVersions"][0]
            version = self.commits.get(revision, revision)
            # The first release runs the gate where it cannot see what later waves run.
            if version == FIRST_VERSION:
                return HTTPStatus.OK, {}, {}
        else:
            version = _tag(request["images"]["main"])
        verdict = self._judge(request["name"], version, check, request["executionId"])
        words = complaint(version, check) if verdict == "failed" else verdict
        body = {"message": f"{words}, with the token {SECRET}"}  # as a careless server would say
        statuses = {"passed": HTTPStatus.OK, "failed": HTTPStatus.CONFLICT}
        status = statuses.get(verdict, HTTPStatus.ACCEPTED)
        return status, body, _PATIENT if verdict in ("held", "anchored") else {}

    def _judge(self, subject: str, version: str, check: str, execution: str | None) -> str:
        """A flaw shows only at the second look, so one look is never enough."""
        release, wave = self._places.get((subject, version), (None, 0))
        self._asked[subject, version, check] += 1
        if not release:
            verdict = "unexpected"
        elif self._asked[subject, version, check] == 1:
            verdict = "running" if execution else "passed"
        elif release.stop == (wave, check):
            verdict = "failed" if release.ending is Ending.FLAWED else "held"
        elif self.anchored and (release.app, check) == (ANCHOR, CANARY_CHECKS[-1]):
            verdict = "anchored"
        else:
            verdict = "passed"
        if release and execution:
            self._executions[execution] = release
        step = {"subject": subject, "version": version, "check": check, "execution": execution}
        self._history.note("check", **step, verdict=verdict)
        return verdict

    def _clean_up(self, request: Object) -> _Answer:
        """Of a release that has a long clean-up, it is the first to be asked for."""
        execution, now, done = request["executionId"], time.time(), True
        release = self._executions.get(execution)
        if release and release.long_clean_up:
            long, began = self._long_clean_ups.setdefault(release, (execution, now))
            ends = max(began + LONG_CLEAN_UP_SECONDS, self._deadlines.get(release, float("inf")))
            done = execution != long or now >= ends
        self._history.note("clean-up", execution=execution, event=request["event"], done=done)
        if done:
            return HTTPStatus.OK, {}, {}
        return HTTPStatus.ACCEPTED, {"message": "cleaning up"}, _PATIENT


def _tag(image: str) -> str:
    return image.partition(":")[2]
