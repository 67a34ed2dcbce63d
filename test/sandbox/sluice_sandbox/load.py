"""A steady stream of requests that are never retried, and what became of them."""

import http.client
import itertools
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from .kubelet.network import VERSION_HEADER

FAILED = "failed"
_TIMEOUT = 30.0  # seconds


@dataclass(frozen=True)
class Answer:
    time: float  # when the request was sent, in seconds since 1970
    status: int  # 0 if no answer came
    reason: str
    version: str  # "" if no pod answered

    @property
    def failed(self) -> bool:
        return self.status != HTTPStatus.OK


class Load:
    """Once started, sends `rate` requests a second for a host to the proxy at HOST:PORT.

    A `with` block starts and stops it.

    Attributes:
        answers: one for each request so far, oldest first.
    """

    def __init__(
        self, proxy: str, host: str, headers: Mapping[str, str] | None = None, rate: float = 20
    ) -> None:
        if not rate > 0:
            raise ValueError(f"the load on {host}: rate is {rate}, but must be above 0")
        self.host = host
        self.answers: list[Answer] = []
        self._headers = {"Host": host, **(headers or {})}
        self._interval = 1 / rate
        self._connection = http.client.HTTPConnection(proxy, timeout=_TIMEOUT)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Load":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> "Load":
        self._thread.start()
        return self

    def stop(self) -> None:
        """May be called again. The answers stay."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self._connection.close()

    def probe(self) -> Answer:
        """Sends one request that is not counted, as to see whether a new route works yet."""
        with self._lock:
            return self._request()

    def measure(self, requests: int = 500) -> dict[str, float]:
        """Sends requests in a row, and returns each version's share of them in percent.

        Those that no pod answered are under "failed".
        """
        with self._lock:  # the proxy takes turns, and the steady requests would take some of those
            answers = [self._request() for _ in range(requests)]
            self.answers += answers
        counts = Counter(answer.version or FAILED for answer in answers)
        return {version: 100 * count / requests for version, count in sorted(counts.items())}

    @property
    def versions(self) -> Counter[str]:
        """How many requests the pods of each version have answered, well or not."""
        return Counter(answer.version for answer in self.answers if answer.version)

    @property
    def failures(self) -> list[Answer]:
        """The requests that got anything but 200."""
        return [answer for answer in self.answers if answer.failed]

    def report(self) -> str:
        """Returns the counts, and a line for each run of failures of one kind, with its times."""
        failures = self.failures
        counts = f"{len(failures)} of {len(self.answers)} requests failed"
        runs = itertools.groupby(failures, lambda each: (each.status, each.reason, each.version))
        lines = [f"  {_describe(list(run))}" for _, run in runs]
        return "\n".join([f"{self.host}: {counts}; by version {dict(self.versions)}", *lines])

    def _run(self) -> None:
        while not self._stopping.wait(self._interval - time.monotonic() % self._interval):
            with self._lock:
                self.answers.append(self._request())

    def _request(self) -> Answer:
        sent = time.time()
        try:
            self._connection.request("GET", "/", headers=self._headers)
            response = self._connection.getresponse()
            response.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            return Answer(sent, 0, repr(error), "")
        return Answer(
            sent, response.status, response.reason, response.getheader(VERSION_HEADER, "")
        )


def clock(seconds: float) -> str:
    """Returns a time of day in UTC, as logs have it."""
    return time.strftime("%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}"


def _describe(run: Sequence[Answer]) -> str:
    first, last = run[0], run[-1]
    what = f"{first.status or 'no answer:'} {first.reason}"
    source = f" from version {first.version}" if first.version else ""
    return f"{clock(first.time)} to {clock(last.time)}: {len(run)} x {what}{source}"
