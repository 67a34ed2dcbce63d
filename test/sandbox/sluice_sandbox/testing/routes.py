"""The Services and routes that a Rollout needs, for each router that the sandbox's proxy obeys."""

from collections.abc import Callable
from dataclasses import dataclass

from ..kube import Object, Objects
from ..proxy import GATEWAY, INGRESS_CLASS
from ..routing_crds import GATEWAY_API, TRAEFIK

PORT = 80
POD_PORT = 8080


@dataclass(frozen=True)
class Routing:
    """The objects to apply, and the fields of the Rollout's strategy that name them."""

    objects: Objects
    strategy: Object


def canary_routing(router: str, name: str, host: str) -> Routing:
    """The Services are NAME-stable and NAME-canary, and the route is NAME."""
    if router not in _ROUTERS:
        raise ValueError(f"the sandbox has no route for {router!r}, only for {', '.join(_ROUTERS)}")
    stable, canary = f"{name}-stable", f"{name}-canary"
    route = _ROUTERS[router](name, host, {stable: 100, canary: 0})
    return Routing(
        [service(stable, name), service(canary, name), *route.objects],
        {"stableService": stable, "canaryService": canary, "trafficRouting": route.strategy},
    )


def blue_green_routing(name: str, host: str) -> Routing:
    """The Service NAME-active serves the host, and NAME-preview serves preview.HOST."""
    active, preview = f"{name}-active", f"{name}-preview"
    return Routing(
        [
            *(service(active, name), http_route(name, host, {active: 100})),
            *(service(preview, name), http_route(preview, f"preview.{host}", {preview: 100})),
        ],
        {"activeService": active, "previewService": preview},
    )


def service(name: str, app: str) -> Object:
    port = {"name": "http", "port": PORT, "targetPort": POD_PORT}
    return _object("v1", "Service", name, selector={"app": app}, ports=[port])


def http_route(name: str, host: str, weights: dict[str, int]) -> Object:
    rules = [{"backendRefs": _backends(weights)}]
    return _object(
        f"{GATEWAY_API}/v1", "HTTPRoute", name, parentRefs=[GATEWAY], hostnames=[host], rules=rules
    )


def _gateway_api(name: str, host: str, weights: dict[str, int]) -> Routing:
    config = {"plugins": {"argoproj-labs/gatewayAPI": {"httpRoute": name}}}
    return Routing([http_route(name, host, weights)], config)


def _nginx(name: str, host: str, weights: dict[str, int]) -> Routing:
    backend = {"service": {"name": next(iter(weights)), "port": {"number": PORT}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    rules = [{"host": host, "http": {"paths": paths}}]
    ingress = _object(
        "networking.k8s.io/v1", "Ingress", name, ingressClassName=INGRESS_CLASS, rules=rules
    )
    return Routing([ingress], {"nginx": {"stableIngress": name}})


def _traefik(name: str, host: str, weights: dict[str, int]) -> Routing:
    api = f"{TRAEFIK}/v1alpha1"
    services = [{"kind": "TraefikService", "name": name}]
    routes = [{"kind": "Rule", "match": f"Host(`{host}`)", "services": services}]
    return Routing(
        [
            _object(api, "TraefikService", name, weighted={"services": _backends(weights)}),
            _object(api, "IngressRoute", name, routes=routes),
        ],
        {"traefik": {"weightedTraefikServiceName": name}},
    )


_ROUTERS: dict[str, Callable[[str, str, dict[str, int]], Routing]] = {
    "gatewayAPI": _gateway_api,
    "nginx": _nginx,
    "traefik": _traefik,
}


def _backends(weights: dict[str, int]) -> Objects:
    return [{"name": name, "port": PORT, "weight": weight} for name, weight in weights.items()]


def _object(api_version: str, kind: str, name: str, **spec: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}
