"""Starts Sluice on a cluster full of Healthy Rollouts, at two sizes, and watches it do nothing.

The Rollouts have a ReplicaSet each but no pods, which Sluice neither watches nor holds.
"""

import argparse
import time
from pathlib import Path

import workloads
from contenders import Contender, Running, sluice
from sluice_sandbox import Sandbox
from table import Figures, Table, growth

IDLE = 1  # seconds without work that show the start to be over
REST = 20  # seconds


def seconds_until_idle(running: Running) -> float:
    cpu, worked_at = 0.0, time.monotonic()
    while time.monotonic() - worked_at < IDLE:
        time.sleep(0.005)
        if (now := running.loop_seconds()) != cpu:
            cpu, worked_at = now, time.monotonic()
    return worked_at - running.started_at


def measure(contender: Contender, sandbox: Sandbox, count: int) -> Figures:
    with Running(contender, sandbox) as running:
        seconds = seconds_until_idle(running)
        metrics = running.metrics()
        passes = metrics['sluice_pass_duration_seconds_count{planner="rollout"}']
        if passes < count or metrics["sluice_queue_depth"]:
            raise RuntimeError(f"it fell idle after {passes:.0f} passes")
        cpu = running.cpu_seconds()
        time.sleep(REST)
        return {
            "Start-up, s": seconds,
            "Peak memory, MiB": running.peak_mib,
            "Resident peaks added up, MiB": running.resident_mib(),
            "API writes, from its start": running.writes(),
            f"CPU time in {REST} s of rest, s": running.cpu_seconds() - cpu,
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench rest", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1000, 10000], metavar="N")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()

    table = Table()
    contender = sluice(args.build, "rollout,analysis")
    with contender.sandbox() as sandbox:
        for count in sorted(args.sizes):
            with Running(contender, sandbox) as running:
                workloads.settle(sandbox.cluster.kube, count, replicas=0)
                running.writes_when_quiet()
            for _ in range(args.runs):
                table.add(f"{count:,} Rollouts", measure(contender, sandbox, count))
    table.print("Ratio", growth)


if __name__ == "__main__":
    main()
