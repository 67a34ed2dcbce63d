"""A plugin under test, with this process as its controller."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToDict

from sluice_plugin._v1 import plugin_pb2 as pb

from .controller import check_for_sanitizer_report, sanitizer_options
from .paths import BUILD, CHECKOUT, require
from .waiting import wait_for

PLUGINS = BUILD / "libexec/sluice/plugins"
ROLLOUT = {"kind": "Rollout", "namespace": "shop", "name": "cart", "uid": "u1", "json": "{}"}


def go_plugin(name):
    """Returns the path of a bundled plugin that is built only where Go is."""
    require("go")
    return PLUGINS / name


def go_build(package, output):
    """Builds a Go program with the flags of the bundled ones, so that they share a cache."""
    command = [require("go"), "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", output]
    subprocess.run(command, cwd=package, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    return output


class PluginProcess:
    """Replies are dictionaries with the protocol's field names, and no zero values.

    Leaving the `with` block sends SIGTERM, and fails unless the plugin exits cleanly.
    """

    def __init__(self, *argv, env=None, sidecar=None):
        self._directory = tempfile.TemporaryDirectory(dir="/tmp")  # socket paths must be short
        self._output = Path(self._directory.name, "output")
        how = {"SLUICE_PLUGIN": "1", "PLUGIN_UNIX_SOCKET_DIR": self._directory.name}
        variables = {
            **os.environ,
            **sanitizer_options(),
            "PYTHONPATH": str(CHECKOUT / "plugin-sdk/python/src"),
            **({"SLUICE_PLUGIN_SOCKET": str(sidecar)} if sidecar else how),
            **(env or {}),
        }
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(argv, env=variables, stdout=output, stderr=output)
        self.socket = str(sidecar) if sidecar else wait_for(self._announced, "the handshake")
        self.channel = grpc.insecure_channel(
            f"unix:{self.socket}", [("grpc.use_local_subchannel_pool", 1)]
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self.channel.close()
            self._directory.cleanup()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            status = self.process.wait(60)
            check_for_sanitizer_report(self.output())
            assert status == 0, self.output()

    def output(self):
        return self._output.read_text(errors="replace")

    def start_call(self, method, timeout=60, **fields):
        """Returns the future of a call such as "StepPlugin/Run". *_json fields may be values."""
        service, name = method.split("/")
        descriptor = pb.DESCRIPTOR.services_by_name[service].methods_by_name[name]
        fields = {
            key: json.dumps(value) if key.endswith("_json") and isinstance(value, dict) else value
            for key, value in fields.items()
        }
        request = getattr(pb, descriptor.input_type.name)(**fields)
        stub = self.channel.unary_unary(
            f"/sluice.plugin.v1.{method}",
            response_deserializer=getattr(pb, descriptor.output_type.name).FromString,
        )
        return stub.future(request.SerializeToString(), timeout=timeout, wait_for_ready=True)

    def call(self, method, **fields):
        response = self.start_call(method, **fields).result()
        reply = MessageToDict(response, preserving_proto_field_name=True)
        if "phase" in reply:
            reply["phase"] = reply["phase"].removeprefix("PHASE_")
        for key in reply.keys() & {"json", "status_json"}:
            reply[key] = json.loads(reply[key])
        return reply

    def step(self, config, method="Run", **fields):
        return self.call(
            f"StepPlugin/{method}", **{"resource": ROLLOUT, "config_json": config, **fields}
        )

    def measure(self, config, method="Run", **fields):
        return self.call(f"MetricPlugin/{method}", config_json=config, **fields)

    def _announced(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the plugin exited with {self.process.returncode}: {self.output()}")
        return (re.findall(r"^1\|1\|unix\|([^|]+)\|.*\n", self.output(), re.M) or [None])[0]
