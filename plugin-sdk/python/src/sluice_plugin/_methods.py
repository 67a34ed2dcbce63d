"""The gRPC methods that lead to a plugin's handlers."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message

from . import _log, _wire
from ._api import (
    Call,
    CollectHandler,
    DescribeHandler,
    Init,
    MetricHandler,
    Plugin,
    Reply,
    RouteHandler,
    StepHandler,
    ValidateHandler,
)
from ._router import Description
from ._v1 import plugin_pb2 as pb

_SERVING = b"\x08\x01"  # HealthCheckResponse{status: SERVING}
_MAX_DETAILS = 512  # a status message travels as a header, and clients limit those
_MAX_SECONDS = 2**31 / 1000  # gRPC reports "no deadline" as more than socket timeouts accept


def _report(error: Exception) -> str:
    traceback.print_exception(error)
    return _wire.utf8(f"{type(error).__name__}: {error}")


def _checked(reply: object) -> Reply:
    if not isinstance(reply, Reply):
        raise TypeError(f"the handler returned {type(reply).__name__}, not a Reply")
    return reply


def _init(plugin: Plugin, call: Call, request: pb.InitPluginRequest) -> Message:
    if plugin.init:
        plugin.init(call, Init(name=request.name, controller_version=request.controller_version))
    return pb.InitPluginResponse(
        type=plugin.type,
        version=plugin.version,
        serves_steps=plugin.step_run is not None,
        serves_metrics=plugin.metric_run is not None,
        serves_routes=plugin.router_route is not None,
    )


def _step(handler: StepHandler, call: Call, request: pb.StepRequest) -> Message:
    step = _wire.read_step(request)
    try:
        response = _wire.write_step(request, step, _checked(handler(call, step)))
    except Exception as error:
        response = pb.StepResponse(phase=pb.PHASE_ERROR, message=_report(error))
    response.log.extend(call.logged)
    return response


def _validate(handler: ValidateHandler, call: Call, request: pb.ValidateRequest) -> Message:
    validation = _wire.read_validation(request)
    handler(call, validation)
    return _wire.write_validation(validation)


def _metric(handler: MetricHandler, call: Call, request: pb.MetricRequest) -> Message:
    metric = _wire.read_metric(request)
    try:
        return _wire.write_metric(metric, _checked(handler(call, metric)))
    except Exception as error:
        return pb.MetricResponse(phase=pb.PHASE_ERROR, message=_report(error))


def _collect(handler: CollectHandler, call: Call, request: pb.GarbageCollectRequest) -> Message:
    handler(call, _wire.read_garbage_collect(request))
    return pb.GarbageCollectResponse()


def _describe(handler: DescribeHandler, call: Call, request: pb.DescribeRequest) -> Message:
    try:
        answer: object = handler(call, _wire.read_router(request))
        if not isinstance(answer, (Description, Reply)):
            raise TypeError(f"the handler returned {type(answer).__name__}, not a Description")
        return _wire.write_description(answer)
    except Exception as error:
        return pb.DescribeResponse(phase=pb.PHASE_ERROR, message=_report(error))


def _route(handler: RouteHandler, call: Call, request: pb.RouteRequest) -> Message:
    try:
        split = _wire.read_split(request)
        return _wire.write_split(split, _checked(handler(call, split)))
    except Exception as error:
        return pb.RouteResponse(phase=pb.PHASE_ERROR, message=_report(error))


def _method(
    request_type: type[Message], answer: Callable[[Call, Any], Message]
) -> grpc.RpcMethodHandler[Any, bytes]:
    def serve(request: Message, context: grpc.ServicerContext) -> bytes:
        call = Call(min(context.time_remaining(), _MAX_SECONDS), subject=_wire.subject(request))
        if not context.add_callback(call.cancel):
            call.cancel()
        outer = _log.current.set(call._log)
        try:
            return answer(call, request).SerializeToString()
        except Exception as error:
            context.abort(grpc.StatusCode.UNKNOWN, _report(error)[:_MAX_DETAILS])
        finally:
            _log.current.reset(outer)

    return grpc.unary_unary_rpc_method_handler(serve, request_type.FromString)


def services(plugin: Plugin) -> Iterator[grpc.GenericRpcHandler]:
    """Methods with no handler are left out, so gRPC answers UNIMPLEMENTED for them."""
    table: list[tuple[str, str, type[Message], Callable[..., Message], object]] = [
        ("Plugin", "InitPlugin", pb.InitPluginRequest, _init, plugin),
        ("StepPlugin", "Validate", pb.ValidateRequest, _validate, plugin.step_validate),
        ("StepPlugin", "Run", pb.StepRequest, _step, plugin.step_run),
        ("StepPlugin", "Terminate", pb.StepRequest, _step, plugin.step_terminate),
        ("StepPlugin", "Abort", pb.StepRequest, _step, plugin.step_abort),
        ("MetricPlugin", "Validate", pb.ValidateRequest, _validate, plugin.metric_validate),
        ("MetricPlugin", "Run", pb.MetricRequest, _metric, plugin.metric_run),
        ("MetricPlugin", "Resume", pb.MetricRequest, _metric, plugin.metric_resume),
        ("MetricPlugin", "Terminate", pb.MetricRequest, _metric, plugin.metric_terminate),
        (
            "MetricPlugin",
            "GarbageCollect",
            pb.GarbageCollectRequest,
            _collect,
            plugin.metric_garbage_collect,
        ),
        ("RouterPlugin", "Validate", pb.ValidateRequest, _validate, plugin.router_validate),
        ("RouterPlugin", "Describe", pb.DescribeRequest, _describe, plugin.router_describe),
        ("RouterPlugin", "Route", pb.RouteRequest, _route, plugin.router_route),
    ]
    for service, name, request_type, adapter, handler in table:
        if handler is not None:
            method = _method(request_type, partial(adapter, handler))
            yield grpc.method_handlers_generic_handler(
                f"sluice.plugin.v1.{service}", {name: method}
            )

    check: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
        lambda _request, _context: _SERVING
    )
    yield grpc.method_handlers_generic_handler("grpc.health.v1.Health", {"Check": check})
