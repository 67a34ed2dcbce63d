"""What handlers receive and return. Every field has a default, so tests can build their own."""

from __future__ import annotations

import enum
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._log import Log
from ._resource import Resource
from ._router import Description, Router, Split
from ._spelling import nearest


class Call:
    """The log, the deadline and the cancellation of one call."""

    def __init__(self, time_left: float = math.inf, *, subject: str = "") -> None:
        self._log = Log(subject)
        self._deadline = time.monotonic() + time_left
        self._cancelled = threading.Event()

    def log(self, message: object) -> None:
        """Write a line to stderr at once, after the call's object and its step or metric.

        A step's last lines also go into its status, where others can read them.
        """
        self._log.write(str(message))

    @property
    def logged(self) -> list[str]:
        """The last lines that were logged."""
        return self._log.lines()

    @property
    def time_left(self) -> float:
        """Seconds until the deadline, or 0 once it has passed."""
        return max(0.0, self._deadline - time.monotonic())

    @property
    def cancelled(self) -> bool:
        """Whether the answer is no longer wanted: after an abort, the deadline or SIGTERM."""
        return self._cancelled.is_set()

    def sleep(self, seconds: float) -> bool:
        """Sleep, but return False as soon as the call is cancelled."""
        return not self._cancelled.wait(min(seconds, threading.TIMEOUT_MAX))

    def cancel(self) -> None:
        """Mark the call as cancelled. The SDK does this; so may a handler's unit test."""
        self._cancelled.set()


@dataclass(frozen=True, kw_only=True)
class Init:
    """A controller's greeting."""

    name: str = ""
    """The name under which the operator configured this plugin."""
    controller_version: str = ""


@dataclass(frozen=True, kw_only=True)
class Target:
    """An Application that a wave has released, with a chart version or commit for each source."""

    application: str = ""
    cluster: str = ""
    namespace: str = ""
    stable_versions: tuple[str, ...] = ()
    new_versions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step of a canary, or a gate between waves."""

    resource: Resource = field(default_factory=Resource)
    plugin_name: str = ""
    execution_id: str = ""
    """The same in every call for this step of this attempt: an idempotency key."""
    step_index: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    """The step's `config`, with Secret references filled in."""
    status: dict[str, Any] = field(default_factory=dict)
    """Change it in place and the next call gets it back, even after a restart, unless this one
    ends in an error. It is public, and limited to 16 KiB of JSON."""
    stable_revision: str = ""
    new_revision: str = ""
    wave_index: int = 0
    """Gates only: the wave that has just finished."""
    targets: tuple[Target, ...] = ()
    """Gates only: what that wave released."""
    reason: str = ""
    """Terminate and Abort: why, in words."""
    outputs: dict[str, str] = field(default_factory=dict)
    """Run only: fill it in place, and later steps and analyses can name {{outputs.NAME}}. A name
    is letters, digits, "-" and "_". Outputs are public, and limited to 16 KiB in all."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One measurement of an analysis."""

    resource: Resource = field(default_factory=Resource)
    plugin_name: str = ""
    measurement_id: str = ""
    """The same in every call for one measurement."""
    metric_name: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    """This plugin's block under `provider`, with arguments filled in."""
    metric: dict[str, Any] = field(default_factory=dict)
    """The whole metric, with arguments filled in."""
    measurement: dict[str, Any] = field(default_factory=dict)
    """Resume and Terminate: the measurement so far."""
    metadata: dict[str, str] = field(default_factory=dict)
    """Change it in place. Kept on this measurement, and sent back with Resume and Terminate."""
    result_metadata: dict[str, str] = field(default_factory=dict)
    """Change it in place. Kept on the metric's result."""
    keep: int = 0
    """GarbageCollect: how many of the newest measurements the controller still keeps."""


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a config."""

    field: str
    """A path such as "headers[0].value", or empty for the config as a whole."""
    message: str
    unknown_key: bool = False
    """The plugin has no such field, whatever its value."""

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


@dataclass(frozen=True, kw_only=True)
class Validation:
    """A config to check before a release moves. It collects the problems."""

    resource: Resource = field(default_factory=Resource)
    """What uses the plugin. It has no uid and no object."""
    plugin_name: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    pending: tuple[str, ...] = ()
    """The fields whose values are not known yet. Each holds a string with a {{placeholder}}, and
    the controller ignores problems with these values."""
    problems: list[Problem] = field(default_factory=list)

    def problem(self, field: str, message: str) -> None:
        """Report what is wrong with a field, such as "must be a URL"."""
        self.problems.append(Problem(field, message))

    def refuse_unknown_keys(self, *known: str, field: str = "", value: object = None) -> None:
        """Report each key of the config that is not a known one, and suggest the nearest.

        For an object inside the config, give its `field` and its `value`, which may be None.
        """
        value = value if field else self.config
        if isinstance(value, dict):
            for key in value:
                if key not in known:
                    meant = nearest(key, known)
                    message = "no such option" + (f" (did you mean {meant}?)" if meant else "")
                    self.problems.append(Problem(f"{field}.{key}" if field else key, message, True))
        elif value is not None:
            self.problem(field, "must be an object")

    def is_pending(self, field: str) -> bool:
        """Whether the field, or one that holds it, is pending."""
        return any(p in ("", field) or field.startswith((f"{p}.", f"{p}[")) for p in self.pending)


class Phase(enum.IntEnum):
    """Where a step, a measurement or a split stands."""

    MEASURED = 0
    RUNNING = 1
    SUCCESSFUL = 2
    FAILED = 3
    ERROR = 4
    INCONCLUSIVE = 5
    FATAL = 6


@dataclass(frozen=True)
class Reply:
    """A handler's answer. Build it with one of the class methods."""

    phase: Phase
    message: str = ""
    again: float = 0
    """With RUNNING: seconds until the next call. 0 takes the configured default."""
    is_waiting: bool = False
    value: object = None
    """What conditions see as `result`: a number, a list of floats, a string, or any JSON."""

    @classmethod
    def successful(cls, message: str = "", *, value: object = None) -> Reply:
        """The release may go on. From a router: the split is in effect once its objects are."""
        return cls(Phase.SUCCESSFUL, message, value=value)

    @classmethod
    def failed(cls, message: str, *, value: object = None) -> Reply:
        """The release is bad."""
        return cls(Phase.FAILED, message, value=value)

    @classmethod
    def error(cls, message: str) -> Reply:
        """The plugin could not tell, and is asked again."""
        return cls(Phase.ERROR, message)

    @classmethod
    def fatal(cls, message: str) -> Reply:
        """No retry can mend it: a step holds the release for a person, a metric ends in Error."""
        return cls(Phase.FATAL, message)

    @classmethod
    def running(cls, message: str = "", *, again: float = 0) -> Reply:
        """Not done: call again in `again` seconds."""
        return cls(Phase.RUNNING, message, again)

    @classmethod
    def waiting(cls, message: str, *, again: float = 0) -> Reply:
        """Steps only: waiting for a person or an hour, so the progress deadline stands still."""
        return cls(Phase.RUNNING, message, again, is_waiting=True)

    @classmethod
    def inconclusive(cls, message: str, *, value: object = None) -> Reply:
        """Measurements only: a person decides."""
        return cls(Phase.INCONCLUSIVE, message, value=value)

    @classmethod
    def measured(cls, value: object, message: str = "") -> Reply:
        """Measurements only: the metric's conditions judge the value. None is an error."""
        return cls(Phase.MEASURED, message, value=value)


InitHandler = Callable[[Call, Init], None]
StepHandler = Callable[[Call, Step], Reply]
MetricHandler = Callable[[Call, Metric], Reply]
CollectHandler = Callable[[Call, Metric], None]
DescribeHandler = Callable[[Call, Router], Description | Reply]
RouteHandler = Callable[[Call, Split], Reply]
ValidateHandler = Callable[[Call, Validation], None]


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """A plugin's handlers. Each kind has one or two that it needs, and the rest are optional.

    A step needs step_run, a metric metric_run, and a router router_describe and router_route.
    """

    type: str
    """What the plugin calls itself in logs and status."""
    version: str = ""
    init: InitHandler | None = None
    """The first call of each controller. If it raises, no other call follows."""
    step_run: StepHandler | None = None
    """Starts or continues the step. Repeated until it answers successful, failed or fatal."""
    step_terminate: StepHandler | None = None
    """Stops an unfinished step whose result is no longer needed."""
    step_abort: StepHandler | None = None
    """Undoes the step. It can come when no Run did, or while a cancelled Run is returning."""
    metric_run: MetricHandler | None = None
    """Takes one measurement, or starts it and answers running."""
    metric_resume: MetricHandler | None = None
    """Continues a running measurement."""
    metric_terminate: MetricHandler | None = None
    """Stops a running measurement."""
    metric_garbage_collect: CollectHandler | None = None
    """Frees what the plugin keeps for all but the newest `keep` measurements."""
    step_validate: ValidateHandler | None = None
    """Checks a step's config before the release moves, and changes nothing. An exception means
    that it could not tell, not that the config is bad."""
    metric_validate: ValidateHandler | None = None
    """The same for a metric's config."""
    router_validate: ValidateHandler | None = None
    """The same for a router's config."""
    router_describe: DescribeHandler | None = None
    """Names the objects that router_route needs, or answers Reply.fatal() to a wrong config."""
    router_route: RouteHandler | None = None
    """Changes the split's objects so that they have the split. It answers running while that is
    not enough. Given its own result, it must change nothing."""
