"""Runs the same releases under Sluice and under Argo Rollouts, and with no controller at all."""

import re
from functools import partial

import peers
import workloads
from contenders import NO_SCRAPES, Contender, Running, sluice, writes
from runs import Column, options, positive, take
from sluice_sandbox import Sandbox, SandboxError
from table import Figures, against_the_better
from workloads import FLOOR, TIME

# Argo Rollouts logs each event as it records it. Its metric counts only those about Rollouts.
ARGO_EVENT = re.compile(rb"^.* level=(?:info|warning) .* event_reason=", re.MULTILINE)


def events_recorded(running: Running) -> float:
    """Both controllers drop the events that their queue cannot hold, and this includes those."""
    log = running.processes[0].log
    if log.stem != "sluice":
        return len(ARGO_EVENT.findall(log.read_bytes()))
    series = running.metrics().items()
    return sum(value for name, value in series if name.startswith("sluice_events_total{"))


def measure(contender: Contender, count: int) -> Figures:
    with contender.sandbox() as sandbox, Running(contender, sandbox) as running:
        kube, usage = sandbox.cluster.kube, running.usage
        solo = workloads.ten_steps(kube)
        workloads.settle(kube, count)
        before = running.requests_when_quiet()
        events_before, cpu_before = events_recorded(running), usage.cpu_seconds()
        seconds = workloads.release_fleet(kube, count)
        requests = running.requests_when_quiet() - before
        cpu = usage.cpu_seconds() - cpu_before
        sent = writes(requests, "events")
        recorded = events_recorded(running) - events_before
        if not recorded:
            raise SandboxError("its log names no event, so the dropped ones cannot be counted")
        dropped = max(recorded - sent, 0)  # an event that is sent again counts twice in `sent`
        return {
            "Peak memory, MiB": usage.peak_mib,
            "Resident peaks added up, MiB": usage.resident_mib(),
            "CPU time, s": cpu,
            "API writes per release, with every event sent": (writes(requests) + dropped) / count,
            "Of those, events that were sent": sent / count,
            "Of those, events that were dropped": dropped / count,
            TIME: seconds,
            "One release of ten plugin steps, s": solo,
        }


def floor(count: int) -> Figures:
    with Sandbox(scrape_interval=NO_SCRAPES) as sandbox:
        return {TIME: workloads.floor(sandbox.cluster.kube, count)}


def main() -> None:
    parser = options("fleet", __doc__)
    peers.add_rollouts_options(parser)
    parser.add_argument("--rollouts", type=positive, default=1000, help="default: %(default)s")
    args = parser.parse_args()

    ours = [sluice(args.build, "rollout,analysis")]
    theirs = [peers.with_plugin(peer, args.build) for peer in peers.argo_rollouts(parser, args)]
    if theirs:
        peers.leave_the_network()
        ours.append(peers.on_crds_of(theirs[0], ours[0]))

    count = args.rollouts
    columns = [Column(each.name, each, partial(measure, each, count)) for each in ours + theirs]
    table = take(args, [*columns, Column(FLOOR, None, partial(floor, count))], {"rollouts": count})
    if least := table.medians(TIME).get(FLOOR):
        for runs in table.runs.values():
            for figures in runs:
                figures["Time over the floor's"] = figures[TIME] / least
    table.print(against_the_better(ours, theirs))


if __name__ == "__main__":
    main()
