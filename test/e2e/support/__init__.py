"""The helpers that most tests import: the harness's, and those that need the checkout."""

from sluice_sandbox.testing import (
    Charts,
    Client,
    Controller,
    HttpServer,
    Remote,
    Reply,
    Request,
    identity,
    plugin_metric,
    plugin_step,
    rollout,
    secret,
    wait_for,
)

from .manual import examples
from .paths import BUILD, CHECKOUT, SLUICE, require

__all__ = [
    "BUILD",
    "CHECKOUT",
    "SLUICE",
    "Charts",
    "Client",
    "Controller",
    "HttpServer",
    "Remote",
    "Reply",
    "Request",
    "examples",
    "identity",
    "plugin_metric",
    "plugin_step",
    "require",
    "rollout",
    "secret",
    "wait_for",
]
