"""The scripts/sandbox command."""

import argparse
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from . import detached
from .processes import SandboxError, environment, find_program
from .stack import SLUICE_CRDS, Sandbox


def parse_arguments() -> argparse.Namespace:
    stack = argparse.ArgumentParser(add_help=False)
    stack.add_argument(
        "--crds",
        action="append",
        type=Path,
        metavar="PATH",
        help="install this file or folder of CRDs instead of Sluice's; may be repeated",
    )
    stack.add_argument("--no-crds", action="store_true", help="install no CRDs")
    stack.add_argument(
        "--cluster",
        action="append",
        default=[],
        metavar="NAME",
        help="start one more cluster; may be repeated",
    )
    stack.add_argument(
        "--pod-start",
        type=float,
        default=0,
        metavar="SECONDS",
        help="keep every new pod Pending this long",
    )

    parser = argparse.ArgumentParser(
        prog="scripts/sandbox", description="A local Kubernetes, OCI registry and Prometheus."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("up", parents=[stack], help="start a sandbox")
    command.set_defaults(action=up)
    command.add_argument("--json", action="store_true", help="print the addresses as one JSON line")
    command.add_argument(
        "--detach",
        action=argparse.BooleanOptionalAction,
        help="return and leave it running (default: unless the output is text on a terminal)",
    )

    command = commands.add_parser("down", help="stop sandboxes and remove their files")
    command.set_defaults(action=down)
    command.add_argument(
        "directory", nargs="*", type=Path, help="default: all that this checkout left running"
    )

    command = commands.add_parser("run", parents=[stack], help="run a command in a new sandbox")
    command.set_defaults(action=run)
    command.add_argument("program")
    command.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser.parse_args()


def start(args: argparse.Namespace) -> Sandbox:
    return Sandbox([] if args.no_crds else args.crds or [SLUICE_CRDS], pod_start=args.pod_start)


def up(args: argparse.Namespace) -> int:
    detach = (args.json or not sys.stdout.isatty()) if args.detach is None else args.detach
    with start(args) as sandbox:
        sandbox.add_clusters(*args.cluster)
        detached.register(sandbox)
        print(json.dumps(sandbox.describe()) if args.json else sandbox.exports(), flush=True)
        if not args.json:
            how = f"scripts/sandbox down {sandbox.directory}" if detach else "Ctrl-C"
            print(f"# The sandbox is up. To stop it: {how}", flush=True)
        if detach:
            sandbox.keep()
        while not detach and sandbox.directory.exists():
            time.sleep(0.5)
    return 0


def down(args: argparse.Namespace) -> int:
    for directory in args.directory or detached.registered():
        detached.stop(directory)
    return 0


def run(args: argparse.Namespace) -> int:
    argv = [find_program(args.program), *args.arguments]
    with start(args) as sandbox:
        sandbox.add_clusters(*args.cluster)
        status = subprocess.call(argv, env={**environment(), **sandbox.variables()})
    return status if status >= 0 else 128 - status


def main() -> int:
    args = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        return int(args.action(args))
    except SandboxError as error:
        print(f"sandbox: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
