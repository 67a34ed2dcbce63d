"""Write a Sluice step, metric or router plugin: fill in a Plugin and pass it to serve().

Every call runs on a thread of its own, so a handler may block, and must lock whatever it shares
with other calls. Any call can be repeated after a crash. An exception that leaves a handler is
printed, and answered as Reply.error().

A unit test calls a handler directly: run(Call(), Step(config={...})).
"""

from ._api import (
    Call,
    Init,
    Metric,
    Phase,
    Plugin,
    Problem,
    Reply,
    Step,
    Target,
    Validation,
)
from ._log import LogHandler
from ._resource import Resource
from ._router import Description, Destination, ManagedRoute, ObjectRef, Router, Split
from ._server import serve

__all__ = [
    "Call",
    "Description",
    "Destination",
    "Init",
    "LogHandler",
    "ManagedRoute",
    "Metric",
    "ObjectRef",
    "Phase",
    "Plugin",
    "Problem",
    "Reply",
    "Resource",
    "Router",
    "Split",
    "Step",
    "Target",
    "Validation",
    "serve",
]
