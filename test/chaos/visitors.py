"""Real requests through the sandbox's Traefik, and a measure of how far behind that proxy is."""

import itertools
import threading
import time

from history import History
from manifests import host
from plot import BLUE_GREEN, App
from sluice_sandbox import Load, Sandbox
from sluice_sandbox.load import clock
from sluice_sandbox.testing import routes
from waiting import wait_for

_RATE = 10  # requests a second, for each host
_PULSE = "pulse"
_RECENT_SECONDS = 30


class Visitors:
    """Attributes: loads has one Load for each host."""

    def __init__(self, sandbox: Sandbox, history: History) -> None:
        self.loads: dict[str, Load] = {}
        self._proxy = sandbox.proxy
        self._history = history
        self._reported: dict[str, int] = {}
        self._pulse = _Pulse(sandbox)

    def __enter__(self) -> "Visitors":
        return self

    def __exit__(self, *_: object) -> None:
        self._pulse.stop()
        for load in list(self.loads.values()):
            load.stop()

    def visit(self, app: App) -> None:
        """Waits until the app's pods answer. From then on it gets requests to the run's end."""
        for name in app.rollouts if app.has_traffic else ():
            self._start(host(name))
            if app.style == BLUE_GREEN:
                self._start(f"preview.{host(name)}")

    def report_failures(self) -> None:
        """Notes in the history each request that has failed since the last call."""
        for name, load in list(self.loads.items()):
            fresh = load.answers[self._reported.get(name, 0) :]
            self._reported[name] = self._reported.get(name, 0) + len(fresh)
            for each in (each for each in fresh if each.failed):
                request = f"{name} at {clock(each.time)}: {each.status} {each.reason}"
                lag = self._pulse.longest_lag(since=each.time - _RECENT_SECONDS)
                self._history.note("failed request", request=request, lag=lag)

    def summary(self) -> str:
        requests = sum(len(load.answers) for load in self.loads.values())
        lag = f"The proxy was at most {self._pulse.longest_lag(since=0):.1f} s behind."
        return f"None of {requests} requests to {len(self.loads)} hosts failed. {lag}"

    def _start(self, name: str) -> None:
        load = Load(self._proxy, name, rate=_RATE)
        wait_for(lambda: load.probe().version, f"a pod to answer for {name}")
        self.loads[name] = load.start()


class _Pulse:
    """Switches a Service of its own between two pods, and times how long the proxy takes to follow.

    Sluice has no part in that, so a long lag shows a starved proxy and not a fault of Sluice's.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._kube = sandbox.cluster.kube
        self._load = Load(sandbox.proxy, host(_PULSE))
        self._lags: list[tuple[float, float]] = []  # when each switch was made, and its lag so far
        self._stopping = threading.Event()
        for side in "ab":
            spec = {"containers": [{"name": "main", "image": f"{_PULSE}:{side}"}]}
            metadata = {"name": f"{_PULSE}-{side}", "labels": {"app": f"{_PULSE}-{side}"}}
            self._kube.apply(
                {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
            )
        self._kube.apply(routes.service(_PULSE, f"{_PULSE}-a"))
        self._kube.apply(routes.http_route(_PULSE, host(_PULSE), {_PULSE: 100}))
        wait_for(lambda: self._load.probe().version, "the proxy to reach a pod")
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def longest_lag(self, since: float) -> float:
        return max((lag for began, lag in self._lags[:] if began + lag >= since), default=0)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _beat(self) -> None:
        for side in itertools.cycle("ba"):
            self._kube.apply(routes.service(_PULSE, f"{_PULSE}-{side}"))
            began = time.time()
            self._lags.append((began, 0))
            while self._load.probe().version != side:
                if self._stopping.wait(0.2):
                    return
                self._lags[-1] = began, time.time() - began
