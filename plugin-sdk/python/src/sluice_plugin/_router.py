"""What a traffic router's handlers receive and return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ._resource import Resource


@dataclass(frozen=True, kw_only=True)
class Router:
    """A Rollout's use of this router."""

    resource: Resource = field(default_factory=Resource)
    plugin_name: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    """This router's block under `trafficRouting.plugins`."""


@dataclass(frozen=True)
class ObjectRef:
    """An Ingress or a custom resource that the router reads or changes."""

    api_version: str | Sequence[str]
    """Of several, the first that the cluster serves is used."""
    kind: str
    name: str = ""
    _: KW_ONLY
    namespace: str = ""
    """Empty for the Rollout's."""
    selector: dict[str, Any] | None = None
    """In place of a name: a LabelSelector, which at least one object must match."""
    created: bool = False
    """The router makes this object, so it may be missing. It is deleted with the Rollout."""


@dataclass(frozen=True)
class Description:
    """What a router needs, and what it can do besides weights."""

    objects: Sequence[ObjectRef] = ()
    _: KW_ONLY
    external: bool = False
    """It acts on something that is not among its objects, so it gets only splits that are meant."""
    header_routes: bool = False
    mirror_routes: bool = False
    experiments: bool = False
    by_hash: bool = False
    """It tells pods apart by their hash, so the Rollout needs no Services."""
    ping_pong: bool = False
    """Where a Rollout has both pairs of Services, it gets those of `pingPong`."""
    needs_endpoints: bool = False
    """Its proxy drops the whole route for one Service without endpoints, even at weight 0."""


@dataclass(frozen=True)
class Destination:
    """Pods, and their share of the traffic."""

    service: str = ""
    """In the Rollout's namespace. Empty if the Rollout has no Services."""
    weight: int = 0
    hash: str = ""
    """The pods' label rollouts-pod-template-hash. Empty while none can be singled out yet."""


@dataclass(frozen=True)
class ManagedRoute:
    """A route to the canary that exists only during a release. With no rule, it must not exist."""

    name: str = ""
    header: dict[str, Any] | None = None
    """The body of a `setHeaderRoute` step."""
    mirror: dict[str, Any] | None = None
    """The body of a `setMirrorRoute` step."""


@dataclass(frozen=True, kw_only=True)
class Split(Router):
    """The whole wanted state of a Rollout's traffic, and the objects that should have it."""

    total_weight: int = 100
    stable: Destination = field(default_factory=Destination)
    canary: Destination = field(default_factory=Destination)
    experiments: tuple[Destination, ...] = ()
    former_experiments: tuple[Destination, ...] = ()
    """Those that an earlier call had, to be taken out of the objects."""
    routes: tuple[ManagedRoute, ...] = ()
    """In the order of their precedence. They go ahead of all other routes."""
    objects: list[dict[str, Any]] = field(default_factory=list)
    """Those that exist of the described objects, in that order. Change them in place, and append
    one to create it. Nothing is written after an error."""
    sequence: int = 0
    """Grows with each new split. An external router ignores a lower one than it has seen."""

    @property
    def weights(self) -> dict[str, int]:
        """The weight of the stable, the canary and each experiment's Service, by its name."""
        return {to.service: to.weight for to in (self.stable, self.canary, *self.experiments)}
