"""Real requests to the Rollouts of one namespace, through the sandbox's proxy."""

from collections.abc import Mapping

from ..kube import Object
from ..load import Load
from .client import Client
from .routes import Routing, blue_green_routing, canary_routing
from .waiting import TIMEOUT, wait_for

_GLANCE = 100  # requests: the fewest in which a whole percent shows


class Traffic:
    """Attributes: proxy is its HOST:PORT, and loads are those that load() has started."""

    def __init__(self, kube: Client, proxy: str) -> None:
        self.proxy = proxy
        self.loads: list[Load] = []
        self._kube = kube

    def host(self, name: str = "web") -> str:
        return f"{name}.{self._kube.namespace}.test"

    def canary(self, router: str = "gatewayAPI", name: str = "web") -> Object:
        """Makes a Rollout's Services and route, and returns the canary's fields that name them.

        router is gatewayAPI, nginx or traefik.
        """
        return self._apply(canary_routing(router, name, self.host(name)))

    def blue_green(self, name: str = "web") -> Object:
        """Like canary(). load("preview.web") reaches the preview."""
        return self._apply(blue_green_routing(name, self.host(name)))

    def load(
        self, name: str = "web", headers: Mapping[str, str] | None = None, rate: float = 20
    ) -> Load:
        """Waits until a pod answers on the route, and starts a load that runs to the test's end."""
        __tracebackhide__ = True
        load = Load(self.proxy, self.host(name), headers, rate)
        self.loads.append(load)

        def reaches_a_pod() -> bool:
            if not (answer := load.probe()).version:
                raise AssertionError(answer)
            return True

        wait_for(reaches_a_pod, f"a pod to answer for {load.host}")
        return load.start()

    def stop(self) -> None:
        for load in self.loads:
            load.stop()

    def _apply(self, routing: Routing) -> Object:
        for obj in routing.objects:
            self._kube.apply(obj)
        return routing.strategy


def wait_for_split(
    load: Load, shares: Mapping[str, float], within: float = 2, timeout: float = TIMEOUT
) -> dict[str, float]:
    """Returns load.measure() once just these versions answer, each with about its percentage."""
    __tracebackhide__ = True

    def checked(seen: dict[str, float]) -> dict[str, float]:
        if seen.keys() != shares.keys() or any(abs(seen[v] - shares[v]) > within for v in seen):
            raise AssertionError(seen)
        return seen

    return wait_for(
        lambda: checked(load.measure(_GLANCE)) and checked(load.measure()),
        f"the requests for {load.host} to be split {dict(shares)}",
        timeout,
        interval=2,
    )
