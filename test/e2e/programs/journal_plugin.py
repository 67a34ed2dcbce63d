"""A step plugin written from plugin.proto alone, with no SDK. Usage: journal_plugin.py FOLDER

It appends each call to FOLDER/journal, and keeps a step running while FOLDER/hold exists. The
modules that grpcio-tools generates from the .proto must be on PYTHONPATH.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import plugin_pb2 as pb
import plugin_pb2_grpc as rpc

FOLDER = Path(sys.argv[1])


def record(operation, request):
    entry = {
        "operation": operation,
        "kind": request.resource.kind,
        "namespace": request.resource.namespace,
        "execution": request.execution_id,
        "config": json.loads(request.config_json),
        "pid": os.getpid(),
    }
    with (FOLDER / "journal").open("a") as journal:
        journal.write(json.dumps(entry) + "\n")


class Journal(rpc.PluginServicer, rpc.StepPluginServicer):
    def InitPlugin(self, request, context):
        return pb.InitPluginResponse(type="journal", serves_steps=True)

    def Run(self, request, context):
        held = (FOLDER / "hold").exists()
        record("run", request)
        if held:
            return pb.StepResponse(phase=pb.PHASE_RUNNING, message="held", requeue_after_ms=1000)
        return pb.StepResponse(phase=pb.PHASE_SUCCESSFUL)

    def Abort(self, request, context):
        record("abort", request)
        return pb.StepResponse(phase=pb.PHASE_SUCCESSFUL)


server = grpc.server(ThreadPoolExecutor(2))
rpc.add_PluginServicer_to_server(Journal(), server)
rpc.add_StepPluginServicer_to_server(Journal(), server)
socket = f"{os.environ['PLUGIN_UNIX_SOCKET_DIR']}/journal.sock"
server.add_insecure_port(f"unix:{socket}")
server.start()
print(f"1|1|unix|{socket}|grpc", flush=True)
server.wait_for_termination()
