#!/usr/bin/env python3
"""A step and metric plugin that misbehaves on request. It uses no SDK, which would prevent that.

--fault names what is wrong with the process. A call's config says what that call does:
{"do": NAME}, where NAME is one of Actions' methods; --do is for calls that do not say.
"""

import argparse
import itertools
import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToDict

from sluice_plugin._v1 import plugin_pb2 as pb

parser = argparse.ArgumentParser()
parser.add_argument("--fault", default="")
parser.add_argument("--do", default="succeed")
parser.add_argument("--label", default="v1", help="what it answers, and calls its version")
parser.add_argument("--journal", help="a file to which it appends a line for each event")
parser.add_argument("--socket", help="serve here, as a sidecar")
options = parser.parse_args()
run_numbers = itertools.count()


def note(event, **details):
    if options.journal:
        line = json.dumps({"event": event, "pid": os.getpid(), "at": time.time(), **details})
        with open(options.journal, "a") as journal:
            journal.write(line + "\n")


def die(words, status):
    print(words, file=sys.stderr, flush=True)
    os._exit(status)


def success(**fields):
    return pb.StepResponse(**{"phase": pb.PHASE_SUCCESSFUL, "message": options.label, **fields})


class Actions:
    """Each returns a message, or the bytes of one."""

    def __init__(self, config, context):
        self.config = config
        self.context = context

    def succeed(self):
        return success()

    def answer(self):
        return success(**self.config["with"])

    def measure(self):
        return pb.MetricResponse(**self.config["with"])

    def hang(self):
        """Until the call is cancelled, or the file `until` exists."""
        while not Path(self.config.get("until", "/nonexistent")).exists():
            if not self.context.is_active():
                note("cancelled")
                break
            time.sleep(0.1)
        return success()

    def crash(self):
        """Unless the file `until` exists."""
        if not Path(self.config.get("until", "/nonexistent")).exists():
            die("out of cheese", 3)
        return success()

    def freeze(self):
        if not Path(self.config["until"]).exists():
            signal.raise_signal(signal.SIGSTOP)
        return success()

    def slow(self):
        time.sleep(0.3)
        return success()

    def flood(self):
        print("x" * 2**20, end="", flush=True)
        print("\n".join(f"chatter {n}" for n in range(50_000)), file=sys.stderr, flush=True)
        return success()

    def leak(self):
        token = self.config["token"]
        print(f"the token is {token}", flush=True)
        print("x" * (2048 - len(token) + 4) + token, flush=True)
        return success(message=f"sent {token}", status_json=json.dumps({"sent": [token]}))

    def leak_in_error(self):
        self.context.abort(grpc.StatusCode.PERMISSION_DENIED, f"refused {self.config['token']}")

    def environment(self):
        return success(status_json=json.dumps({k: os.getenv(k) for k in self.config["names"]}))

    def flip(self):
        return success(phase=pb.PHASE_FAILED if next(run_numbers) % 2 else pb.PHASE_SUCCESSFUL)

    def throw(self):
        raise KeyError("ticket")

    def unavailable(self):
        self.context.abort(grpc.StatusCode.UNAVAILABLE, "the ticket system is down")

    def no_phase(self):
        return success(phase=pb.PHASE_UNSPECIFIED)

    def unknown_phase(self):
        return success(phase=99)

    def bad_json(self):
        return success(status_json="{oops")

    def bad_utf8(self):
        return success(message="??").SerializeToString().replace(b"??", b"\xff\xfe")

    def large_status(self):
        return success(status_json=json.dumps({"padding": "x" * 17_000}))

    def oversized(self):
        return success(message="x" * 5 * 2**20)

    def garbage(self):
        return b"\xff" * 16


def init(request, context):
    note("Init", name=pb.InitPluginRequest.FromString(request).name)
    if options.fault == "init-fails":
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "no licence")
    serves = options.fault != "serves-nothing"
    return pb.InitPluginResponse(type="unruly", version=options.label, serves_steps=serves)


def collect(request, _):
    note("GarbageCollect", keep=pb.GarbageCollectRequest.FromString(request).keep)
    return pb.GarbageCollectResponse()


def handler(method, request_type):
    def handle(data, context):
        request = request_type.FromString(data)
        config = json.loads(request.config_json or "{}")
        fields = MessageToDict(request, preserving_proto_field_name=True)
        note(method, name=request.resource.name, **fields)
        if options.fault == "abort-needs-run" and method == "Abort" and not request.status_json:
            die("KeyError: 'ticket'", 1)
        if options.fault == "abort-needs-run":
            return success(status_json='{"ticket": 1}')
        action = config.get("do", options.do) if method == "Run" else config.get("undo", "succeed")
        return getattr(Actions(config, context), action)()

    return handle


def service(name, **handlers):
    def encode(reply):
        return reply if isinstance(reply, bytes) else reply.SerializeToString()

    methods = {
        method: grpc.unary_unary_rpc_method_handler(handle, response_serializer=encode)
        for method, handle in handlers.items()
    }
    return grpc.method_handlers_generic_handler(f"sluice.plugin.v1.{name}", methods)


def announce(server):
    socket = f"{os.environ['PLUGIN_UNIX_SOCKET_DIR']}/plugin.sock"
    if options.fault == "tcp":
        where = f"tcp|127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    else:
        server.add_insecure_port(f"unix:{socket}")
        where = f"unix|{socket}{'.wrong' if options.fault == 'wrong-socket' else ''}"
    server.start()
    if options.fault == "banner":
        print("Welcome to | the | unruly | plugin\n" + "=" * 2**20)
    print(f"1|1|{where}|grpc|", end="\r\n", flush=True)


def main():
    note("start", folder=os.getenv("PLUGIN_UNIX_SOCKET_DIR"))
    if options.fault == "exits":
        die("cannot read /etc/unruly.conf", 2)
    if options.fault == "ignores-sigterm":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    steps = {name: handler(name, pb.StepRequest) for name in ("Run", "Terminate", "Abort")}
    services = [
        service("Plugin", InitPlugin=init),
        service("StepPlugin", **({} if options.fault == "no-run" else steps)),
        service("MetricPlugin", Run=handler("Run", pb.MetricRequest), GarbageCollect=collect),
    ]
    server = grpc.server(ThreadPoolExecutor(1 if options.fault == "serial" else 128), services)
    if options.socket:
        server.add_insecure_port(f"unix:{options.socket}")
        server.start()
        note("listening")
    else:
        announce(server)
    threading.Event().wait()


main()
