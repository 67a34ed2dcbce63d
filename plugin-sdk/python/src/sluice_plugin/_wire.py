"""Translates between the protocol's messages and what handlers see."""

from __future__ import annotations

import json
import math
from typing import Any, TypeGuard

from ._api import Metric, Reply, Resource, Step, Target, Validation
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
