"""Translates between the protocol's messages and what handlers see."""

from __future__ import annotations

import json
import math
from typing import Any, TypeGuard

from ._api import Metric, Phase, Reply, Step, Target, Validation
from ._resource import Resource
from ._router import Description, Destination, ManagedRoute, ObjectRef, Router, Split
from ._v1 import plugin_pb2 as pb

_MAX_MS = 2**32 - 1
_MAX_PROBLEMS = 100


def _loads(text: str) -> Any:
    return json.loads(text) if text else {}


def _dumps(value: object) -> str:
    return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def _milliseconds(seconds: float) -> int:
    # Rounded up, because 0 would ask for the default.
    return math.ceil(min(max(seconds * 1000, 0), _MAX_MS))


def utf8(text: str) -> str:
    """Replace lone surrogates, which protobuf refuses."""
    return text.encode(errors="replace").decode()


def _resource(resource: pb.Resource) -> Resource:
    return Resource(
        kind=resource.kind,
        namespace=resource.namespace,
        name=resource.name,
        uid=resource.uid,
        object=_loads(resource.json),
    )


def _target(target: pb.Target) -> Target:
    return Target(
        application=target.application,
        cluster=target.cluster,
        namespace=target.namespace,
        stable_versions=tuple(target.stable_versions),
        new_versions=tuple(target.new_versions),
    )


def subject(request: object) -> str:
    """What a call's logged lines begin with."""
    resource: pb.Resource = getattr(request, "resource", pb.Resource())
    if not resource.name:
        return ""
    text = f"{resource.kind} " + f"{resource.namespace}/{resource.name}".removeprefix("/")
    if isinstance(request, (pb.MetricRequest, pb.GarbageCollectRequest)):
        return f"{text} metric {request.metric_name}"
    if not isinstance(request, pb.StepRequest):
        return text
    if resource.kind == "ApplicationSet":
        return f"{text} wave {request.wave_index + 1} gate {request.step_index + 1}"
    return f"{text} step {request.step_index + 1}"


def read_validation(request: pb.ValidateRequest) -> Validation:
    return Validation(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        config=_loads(request.config_json),
        pending=tuple(request.pending),
    )


def write_validation(validation: Validation) -> pb.ValidateResponse:
    return pb.ValidateResponse(
        problems=[
            pb.Problem(field=utf8(p.field), message=utf8(p.message), unknown_key=p.unknown_key)
            for p in validation.problems[:_MAX_PROBLEMS]
        ]
    )


def _output(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"the output {name} is {type(value).__name__}, not str")
    return utf8(value)


def read_step(request: pb.StepRequest) -> Step:
    return Step(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        execution_id=request.execution_id,
        step_index=request.step_index,
        config=_loads(request.config_json),
        status=_loads(request.status_json),
        stable_revision=request.stable_revision,
        new_revision=request.new_revision,
        wave_index=request.wave_index,
        targets=tuple(map(_target, request.targets)),
        reason=request.reason,
    )


def write_step(request: pb.StepRequest, step: Step, reply: Reply) -> pb.StepResponse:
    return pb.StepResponse(
        phase=pb.Phase.Name(reply.phase),
        message=utf8(reply.message),
        requeue_after_ms=_milliseconds(reply.again),
        waiting=reply.is_waiting,
        # No status means "keep the last one", so an emptied one has to be sent as {}.
        status_json=_dumps(step.status) if step.status or request.status_json else "",
        outputs={name: _output(name, value) for name, value in step.outputs.items()},
    )


def read_metric(request: pb.MetricRequest) -> Metric:
    return Metric(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        measurement_id=request.measurement_id,
        metric_name=request.metric_name,
        config=_loads(request.config_json),
        metric=_loads(request.metric_json),
        measurement=_loads(request.measurement_json),
        metadata=dict(request.metadata),
    )


def write_metric(metric: Metric, reply: Reply) -> pb.MetricResponse:
    response = pb.MetricResponse(
        phase=pb.Phase.Name(reply.phase),
        message=utf8(reply.message),
        resume_after_ms=_milliseconds(reply.again),
        metadata=metric.metadata,
        result_metadata=metric.result_metadata,
    )
    value = reply.value
    if isinstance(value, str):
        response.text = utf8(value)
    elif _is_number(value):
        response.number = value
    elif isinstance(value, (list, tuple)) and all(map(_is_number, value)):
        response.numbers.SetInParent()
        response.numbers.values.extend(value)
    elif value is not None:
        response.json = _dumps(value)
    return response


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def read_garbage_collect(request: pb.GarbageCollectRequest) -> Metric:
    return Metric(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        metric_name=request.metric_name,
        config=_loads(request.config_json),
        metric=_loads(request.metric_json),
        keep=request.keep,
    )


def read_router(request: pb.DescribeRequest) -> Router:
    return Router(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        config=_loads(request.config_json),
    )


def _object_ref(ref: ObjectRef) -> pb.ObjectRef:
    return pb.ObjectRef(
        api_versions=[ref.api_version] if isinstance(ref.api_version, str) else ref.api_version,
        kind=ref.kind,
        namespace=ref.namespace,
        name=ref.name,
        selector_json="" if ref.selector is None else _dumps(ref.selector),
        created=ref.created,
    )


def write_description(answer: Description | Reply) -> pb.DescribeResponse:
    if isinstance(answer, Reply):
        return pb.DescribeResponse(phase=pb.Phase.Name(answer.phase), message=utf8(answer.message))
    return pb.DescribeResponse(
        objects=map(_object_ref, answer.objects),
        external=answer.external,
        header_routes=answer.header_routes,
        mirror_routes=answer.mirror_routes,
        experiments=answer.experiments,
        by_hash=answer.by_hash,
        ping_pong=answer.ping_pong,
        needs_endpoints=answer.needs_endpoints,
    )


def _destination(to: pb.Destination) -> Destination:
    return Destination(to.service, to.weight, to.hash)


def _managed_route(route: pb.ManagedRoute) -> ManagedRoute:
    return ManagedRoute(
        route.name,
        header=_loads(route.header_json) if route.HasField("header_json") else None,
        mirror=_loads(route.mirror_json) if route.HasField("mirror_json") else None,
    )


def read_split(request: pb.RouteRequest) -> Split:
    return Split(
        resource=_resource(request.resource),
        plugin_name=request.plugin_name,
        config=_loads(request.config_json),
        total_weight=request.total_weight,
        stable=_destination(request.stable),
        canary=_destination(request.canary),
        experiments=tuple(map(_destination, request.experiments)),
        former_experiments=tuple(map(_destination, request.former_experiments)),
        routes=tuple(map(_managed_route, request.routes)),
        objects=list(map(_loads, request.objects_json)),
        sequence=request.sequence,
    )


def write_split(split: Split, reply: Reply) -> pb.RouteResponse:
    erred = reply.phase in (Phase.ERROR, Phase.FATAL)
    return pb.RouteResponse(
        phase=pb.Phase.Name(reply.phase),
        message=utf8(reply.message),
        requeue_after_ms=_milliseconds(reply.again),
        objects_json=() if erred else map(_dumps, split.objects),
    )
