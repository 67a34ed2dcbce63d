"""What the fixtures are made of, and the helpers that tests import. It needs pytest and PyYAML."""

from .charts import Charts, write_chart
from .client import Client, Remote
from .command import Command
from .controller import Controller, Controllers
from .http_server import HttpServer, Reply, Request
from .manifests import plugin_metric, plugin_step, rollout, secret
from .release import Release
from .sanitizers import check_for_sanitizer_report, sanitizer_options
from .traffic import Traffic, wait_for_split
from .waiting import wait_for
from .waves import Waves

__all__ = [
    "Charts",
    "Client",
    "Command",
    "Controller",
    "Controllers",
    "HttpServer",
    "Release",
    "Remote",
    "Reply",
    "Request",
    "Traffic",
    "Waves",
    "check_for_sanitizer_report",
    "plugin_metric",
    "plugin_step",
    "rollout",
    "sanitizer_options",
    "secret",
    "wait_for",
    "wait_for_split",
    "write_chart",
]
