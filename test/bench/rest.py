"""Starts Sluice on a cluster full of Healthy Rollouts, at two sizes, and watches it do nothing.

The Rollouts have a ReplicaSet each but no pods, which Sluice neither watches nor holds.
"""

import time
from functools import cache, partial

import workloads
from contenders import Contender, Running, sluice, writes
from runs import Column, options, positive, take
from sluice_sandbox import Sandbox
from table import Figures, growth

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
        cpu = running.usage.cpu_seconds()
        time.sleep(REST)
        return {
            "Start-up, s": seconds,
            "Peak memory, MiB": running.usage.peak_mib,
            "Resident peaks added up, MiB": running.usage.resident_mib(),
            "API writes, from its start": writes(running.requests()),
            f"CPU time in {REST} s of rest, s": running.usage.cpu_seconds() - cpu,
        }


def main() -> None:
    parser = options("rest", __doc__)
    parser.add_argument("--sizes", type=positive, nargs=2, default=[1000, 10000], metavar="N")
    args = parser.parse_args()

    contender = sluice(args.build, "rollout,analysis")
    with contender.sandbox() as sandbox:

        @cache
        def grow_to(count: int) -> None:
            with Running(contender, sandbox) as running:
                workloads.settle(sandbox.cluster.kube, count, replicas=0)
                running.requests_when_quiet()

        def measure_at(count: int) -> Figures:
            grow_to(count)
            return measure(contender, sandbox, count)

        columns = [
            Column(f"{count:,} Rollouts", contender, partial(measure_at, count))
            for count in sorted(set(args.sizes))
        ]
        take(args, columns, {}, in_turn=False).print({"Ratio": growth})


if __name__ == "__main__":
    main()
