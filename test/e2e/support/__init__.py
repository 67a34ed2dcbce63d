"""What the fixtures of conftest.py are made of, and the helpers that tests import."""

from .charts import Charts
from .client import Client, Remote
from .controller import Controller
from .http_server import HttpServer, Reply, Request
from .manifests import rollout, secret
from .manual import examples
from .paths import BUILD, CHECKOUT, SLUICE, require
from .waiting import wait_for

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
    "require",
    "rollout",
    "secret",
    "wait_for",
]
