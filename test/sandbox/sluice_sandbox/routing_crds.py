"""Small CRDs that stand in for those of Gateway API, Traefik and Istio.

They accept any field. Routes get Gateway API's defaults, because a proxy relies on those, and
because a controller has to cope with reading back more than it wrote.
"""

from typing import Any

from .kube import Object, Objects

GATEWAY_API = "gateway.networking.k8s.io"
TRAEFIK = "traefik.io"
ISTIO = "networking.istio.io"

# Traefik waits until it can list every one of its kinds.
_TRAEFIK_KINDS = (
    "IngressRoute",
    "IngressRouteTCP",
    "IngressRouteUDP",
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TLSStore",
    "TraefikService",
)


def routing_crds() -> Objects:
    istio_versions = ("v1", "v1beta1", "v1alpha3")
    return [
        *_gateway_api_crds(),
        *(_crd(TRAEFIK, kind, ("v1alpha1",)) for kind in _TRAEFIK_KINDS),
        *(_crd(ISTIO, kind, istio_versions) for kind in ("VirtualService", "DestinationRule")),
    ]


def _gateway_api_crds() -> Objects:
    path = _object({"type": "PathPrefix", "value": "/"}, type=_text("PathPrefix"), value=_text("/"))
    exact = _object(type=_text("Exact"))
    http_match = _object(path=path, headers=_list(exact), queryParams=_list(exact))
    http_matches = _list(http_match, [{"path": path["default"]}])
    grpc_matches = _list(_object(method=exact, headers=_list(exact)))
    namespaces = _object({"from": "Same"}, **{"from": _text("Same")})
    listener = _object(allowedRoutes=_object({"namespaces": {}}, namespaces=namespaces))
    both = ("v1", "v1beta1")
    return [
        _crd(GATEWAY_API, "GatewayClass", both, scope="Cluster"),
        _crd(GATEWAY_API, "Gateway", both, _object(listeners=_list(listener))),
        _crd(GATEWAY_API, "HTTPRoute", both, _route(matches=http_matches)),
        _crd(GATEWAY_API, "GRPCRoute", ("v1",), _route(matches=grpc_matches)),
        _crd(GATEWAY_API, "TLSRoute", ("v1",), _route()),
        _crd(GATEWAY_API, "ReferenceGrant", both),
        _crd(GATEWAY_API, "BackendTLSPolicy", ("v1",)),
    ]


def _route(**rule: Object) -> Object:
    service = {"group": _text(""), "kind": _text("Service")}
    weight = {"type": "integer", "minimum": 0, "maximum": 1_000_000, "default": 1}
    mirror = _object(requestMirror=_object(backendRef=_object(**service)))
    backends = _list(_object(**service, weight=weight))
    return _object(
        parentRefs=_list(_object(group=_text(GATEWAY_API), kind=_text("Gateway"))),
        rules=_list(_object(backendRefs=backends, filters=_list(mirror), **rule)),
    )


def _crd(
    group: str,
    kind: str,
    versions: tuple[str, ...],
    spec: Object | None = None,
    scope: str = "Namespaced",
) -> Object:
    plural = f"{kind.lower()}s".replace("sss", "sses").replace("cys", "cies")
    # The API server takes a group under k8s.io only with this annotation.
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"}
    served = {
        "served": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": _object(spec=spec or _object())},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            "annotations": approval if group == GATEWAY_API else {},
        },
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": v, "storage": v == versions[0], **served} for v in versions],
        },
    }


def _object(default: Object | None = None, /, **properties: Object) -> Object:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return _with_default({**schema, "properties": properties}, default)


def _list(items: Object, default: Objects | None = None) -> Object:
    return _with_default({"type": "array", "items": items}, default)


def _text(default: str) -> Object:
    return {"type": "string", "default": default}


def _with_default(schema: Object, default: Any) -> Object:
    return schema if default is None else {**schema, "default": default}
