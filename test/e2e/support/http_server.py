"""The harness's http server, under the name that tests import."""

from sluice_sandbox.testing import HttpServer, Reply, Request

__all__ = ["HttpServer", "Reply", "Request"]
