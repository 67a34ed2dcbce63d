"""The life of the process: where to listen, the handshake, and signals."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import grpc

from ._api import Plugin
from ._methods import services

_EXIT_MISUSE = 2
_MAX_REQUEST_BYTES = 64 << 20
_STOP_GRACE_SECONDS = 3  # the controller sends SIGKILL after 5


def _quit(plugin: Plugin, status: int, why: str) -> NoReturn:
    print(f"{plugin.type}: {why}", file=sys.stderr)
    sys.exit(status)


def _endpoint(plugin: Plugin) -> tuple[str, bool]:
    """The socket's path, and whether a controller waits for the handshake."""
    directory = os.environ.get("PLUGIN_UNIX_SOCKET_DIR")
    if os.environ.get("SLUICE_PLUGIN") == "1" and directory:
        return f"{directory}/{os.getpid()}.sock", True
    if sidecar := os.environ.get("SLUICE_PLUGIN_SOCKET"):
        return sidecar, False
    _quit(
        plugin,
        _EXIT_MISUSE,
        "this is a Sluice plugin, which the controller starts. Try it with `sluice plugin check`, "
        "or set SLUICE_PLUGIN_SOCKET to serve as a sidecar",
    )


def _catch_stop_signals() -> int:
    """Return a descriptor that receives each signal's number, whichever thread it strikes."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: None)
    return reader


def _stop(plugin: Plugin, server: grpc.Server, threads: ThreadPoolExecutor) -> None:
    server.stop(grace=None)
    joiner = threading.Thread(target=threads.shutdown)
    joiner.start()
    joiner.join(_STOP_GRACE_SECONDS)
    if joiner.is_alive():
        # The interpreter would wait for those threads for ever.
        print(f"{plugin.type}: stopping with calls unfinished", file=sys.stderr, flush=True)
        os._exit(0)


def serve(plugin: Plugin) -> None:
    """Serve until SIGTERM or SIGINT. Call it from the main thread.

    It serves the controller that started the program, or else, as a sidecar, on the socket that
    SLUICE_PLUGIN_SOCKET names. If it cannot, it explains on stderr and exits. Stopping cancels
    every call; if a handler has not returned 3 seconds later, the process exits from in here.
    """
    if (plugin.router_describe is None) != (plugin.router_route is None):
        _quit(plugin, _EXIT_MISUSE, "a router needs both router_describe and router_route")
    if not (plugin.step_run or plugin.metric_run or plugin.router_route):
        _quit(plugin, _EXIT_MISUSE, "the Plugin has none of step_run, metric_run and router_route")
    path, is_child = _endpoint(plugin)
    signals = _catch_stop_signals()

    # Threads start on demand. Any bound on them would let hung calls starve the rest.
    threads = ThreadPoolExecutor(max_workers=sys.maxsize)
    server = grpc.server(
        threads,
        handlers=list(services(plugin)),
        options=[("grpc.max_receive_message_length", _MAX_REQUEST_BYTES)],
    )
    try:
        server.add_insecure_port(f"unix:{path}")
    except RuntimeError:
        _quit(plugin, 1, f"cannot listen on {path}")
    server.start()

    # stdout is a pipe to the controller's log, which should get each line as it is printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    if is_child:
        print(f"1|1|unix|{path}|grpc", flush=True)

    while os.read(signals, 1)[0] not in (signal.SIGTERM, signal.SIGINT):
        pass
    _stop(plugin, server, threads)
