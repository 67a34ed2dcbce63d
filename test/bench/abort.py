"""How long after an abort a canary still serves requests, behind a Traefik with no throttle.

The clock starts as the abort is sent to the API server, and stops when the last request that a
canary pod answers was sent. The floor is a write of the route, with no controller.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import peers
from contenders import NAMESPACE, NO_SCRAPES, Contender, Running, sluice
from runs import Column, options, positive, take
from sluice_sandbox import Kube, Load, Object, Sandbox, find_program
from sluice_sandbox.proxy import start_proxy
from sluice_sandbox.testing.routes import Routing, canary_routing
from table import Figures, against_the_better
from workloads import FLOOR, IDLE, REPLICAS, has_phase, manifest, pods, until_all

NAME = f"{NAMESPACE}-web"
HOST = "web.test"
STABLE = "0"
# The canary gets a request about every 2 ms, which is the resolution.
WEIGHT = 90
RATE = 500  # requests a second
PATIENCE = 60  # seconds


def start_routing(sandbox: Sandbox) -> tuple[str, Routing]:
    """Returns the proxy's address, and the route that it serves."""
    flag = "--providers.providersthrottleduration=0s"
    proxy = start_proxy(sandbox.workspace, sandbox.cluster, flag)
    routing = canary_routing("traefik", NAME, HOST)
    for obj in routing.objects:
        sandbox.cluster.kube.apply(obj)
    return proxy, routing


def poll(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


def time_abort(proxy: str, version: str, abort: Callable[[], object]) -> tuple[float, int]:
    """Returns the seconds until the version's last request, and how many requests failed."""
    load = Load(proxy, HOST, rate=RATE)
    poll(lambda: load.probe().version == version)
    with load:
        time.sleep(IDLE)
        began = time.time()
        abort()

        def last() -> float:
            return max([began, *(each.time for each in load.answers if each.version == version)])

        poll(lambda: load.answers[-1].version == STABLE and load.answers[-1].time > last() + IDLE)
    return last() - began, sum(each.time >= began for each in load.failures)


def figures(aborts: list[tuple[float, int]]) -> Figures:
    times = [seconds * 1000 for seconds, _ in aborts]
    return {
        "From an abort to the canary's last request, median, ms": statistics.median(times),
        "From an abort to the canary's last request, worst, ms": max(times),
        "Failed requests": sum(failures for _, failures in aborts),
    }


def deploy(kube: Kube, routing: Routing, version: str) -> None:
    """Waits until the stable version is Healthy, or until another is paused with its weight."""
    image = f"web:{version}"
    canary = {**routing.strategy, "steps": [{"setWeight": WEIGHT}, {"pause": {}}]}
    spec = pods(NAME, image, REPLICAS) | {"strategy": {"canary": canary}}
    rollout = manifest("argoproj.io/v1alpha1", "Rollout", NAME, **spec)
    phase = "Healthy" if version == STABLE else "Paused"
    until_all(kube, "Rollout", 1, lambda: kube.apply(rollout), partial(has_phase, phase, image))


def measure(contender: Contender, count: int) -> Figures:
    with contender.sandbox() as sandbox:
        kube = sandbox.cluster.kube
        proxy, routing = start_routing(sandbox)
        # This is the request of `kubectl argo rollouts abort`.
        change = {"status": {"abort": True}}
        abort = partial(kube.patch, "Rollout", NAME, change, subresource="status")
        with Running(contender, sandbox):
            deploy(kube, routing, STABLE)
            aborts = []
            for version in map(str, range(1, count + 1)):
                deploy(kube, routing, version)
                aborts.append(time_abort(proxy, version, abort))
    return figures(aborts)


def floor(count: int) -> Figures:
    with Sandbox(scrape_interval=NO_SCRAPES) as sandbox:
        kube = sandbox.cluster.kube
        proxy, routing = start_routing(sandbox)
        for side, version in (("stableService", STABLE), ("canaryService", "1")):
            name = routing.strategy[side]
            spec = pods(name, f"web:{version}", REPLICAS)
            kube.apply(manifest("apps/v1", "ReplicaSet", name, **spec))
            kube.patch("Service", name, {"spec": {"selector": {"app": name}}})

        def set_weight(weight: int) -> Object:
            changes = [
                {"op": "replace", "path": f"/spec/weighted/services/{index}/weight", "value": value}
                for index, value in enumerate((100 - weight, weight))
            ]
            return kube.patch("TraefikService", NAME, changes, type="json")

        aborts = []
        for _ in range(count):
            set_weight(WEIGHT)
            aborts.append(time_abort(proxy, "1", partial(set_weight, 0)))
    return figures(aborts)


def main() -> None:
    parser = options("abort", __doc__)
    peers.add_rollouts_options(parser)
    parser.add_argument("--aborts", type=positive, default=11, help="default: %(default)s")
    args = parser.parse_args()

    ours = [sluice(args.build, "rollout,analysis")]
    if theirs := peers.argo_rollouts(parser, args):
        find_program("traefik")  # fetches it, while there is a network
        peers.leave_the_network()
        ours.append(peers.on_crds_of(theirs[0], ours[0]))

    count = args.aborts
    columns = [Column(each.name, each, partial(measure, each, count)) for each in ours + theirs]
    table = take(args, [*columns, Column(FLOOR, None, partial(floor, count))], {"aborts": count})
    table.print(against_the_better(ours, theirs))


if __name__ == "__main__":
    main()
