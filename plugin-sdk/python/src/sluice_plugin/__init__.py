"""Write a Sluice step or metric plugin: fill in a Plugin and pass it to serve().

Every call runs on a thread of its own, so a handler may block, and must lock whatever it shares
with other calls. Any call can be repeated after a crash. An exception that leaves a handler is
printed, and answered as Reply.error().
"""

from ._api import Call, Init, Metric, Phase, Plugin, Reply, Resource, Step, Target
from ._server import serve

__all__ = [
    "Call",
    "Init",
    "Metric",
    "Phase",
    "Plugin",
    "Reply",
    "Resource",
    "Step",
    "Target",
    "serve",
]
