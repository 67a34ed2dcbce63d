"""Runs releases in a sandbox under random faults, and checks that each ends right."""

import argparse
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import disk
import manifests
from controller import SANITIZER_ENV, Controller
from examiner import Examiner
from faults import FAULTS, Stage
from history import API_SERVER_FLAGS, History
from judge import KINDS, Judge, check_came_about
from judge.level import LEAST_ROUNDS, Footprint, check_level
from last_release import MISSING, Released, last_release
from plot import CONTROLLER_KILLED, DISK_FULL, FEWEST_APPS, Round, cast, deal
from rounds import UPGRADE, Player
from sluice_sandbox import SLUICE_CRDS, Relay, Sandbox, SandboxError
from team import Team
from visitors import Visitors
from waiting import Finding

_MOST_APPS = 50


@dataclass
class Plan:
    """`cache` is a mount of its own, if the disk is to be filled."""

    args: argparse.Namespace
    faults: set[str]
    released: Released | None = None
    cache: Path | None = None


def prepare(args: argparse.Namespace) -> Plan:
    """What cannot be had is reported in pytest's words, which scripts/test looks for."""
    plan = Plan(args, {*FAULTS, UPGRADE} - set(args.without))
    if DISK_FULL in plan.faults:
        try:
            disk.mount(args.build / "test/chaos/cache")
            plan.cache = args.build / "test/chaos/cache"
        except SandboxError as error:
            print(f"SKIPPED [1] the fault `{DISK_FULL}`, for want of a private mount: {error}")
            plan.faults.remove(DISK_FULL)
    if UPGRADE in plan.faults:
        plan.released = last_release()
        if not plan.released:
            print(f"SKIPPED [1] {MISSING}")
            plan.faults.remove(UPGRADE)
    return plan


def play(
    player: Player, rounds: list[Round], upgrade: Callable[[], None] | None, faults: set[str]
) -> list[Footprint]:
    """Returns the last controller's footprint after each of its rounds."""
    began = time.monotonic()
    struck: Counter[str] = Counter()
    survived: Counter[str] = Counter()  # by the last controller
    footprints = []
    player.install()
    for number, round_ in enumerate(rounds, 1):
        hits = player.play(round_, upgrade if number == 1 else None)
        struck += hits
        report = f"round {number}, {time.monotonic() - began:.0f} s: {hits.total()} faults"
        if not round_.mortal:
            survived += hits
            footprints.append(player.footprint())
            report += f"; then {footprints[-1]}"
        print(report, flush=True)

    for fault in sorted(faults):
        print(f"  {fault}: {struck[fault]}, of which the last controller met {survived[fault]}")
    check_came_about(sorted(faults), struck, "faults")
    if len(footprints) >= LEAST_ROUNDS:
        survivable = sorted(faults - {CONTROLLER_KILLED, UPGRADE})
        check_came_about(survivable, survived, "faults in the last controller's life")
    return footprints


def perform(plan: Plan, sandbox: Sandbox, stack: ExitStack) -> None:
    args, rng = plan.args, random.Random(plan.args.seed)
    apps = cast(args.apps)
    rates = {name: FAULTS[name].rate for name in sorted(plan.faults - {UPGRADE})}
    rounds = deal(rng, args.releases, apps, rates)
    releases = [release for round_ in rounds for release in round_.releases]

    judge, history_file = Judge(apps, args.delay), sandbox.directory / "history.jsonl"
    history = History(sandbox.etcd, judge.read, history_file)
    examiner = Examiner(history, releases)
    visitors = stack.enter_context(Visitors(sandbox, history))
    cluster = sandbox.cluster.another_api_server()
    relay = stack.enter_context(Relay(cluster))
    cache = plan.cache or sandbox.directory / "cache"
    controller = Controller(sandbox, cluster, relay, cache)
    team = Team(sandbox, controller, history, examiner, judge, visitors)
    stage = Stage(rng, apps, sandbox.cluster.kube, cluster, relay, controller, history_file, cache)
    player = Player(stage, team, examiner, history, judge, visitors)

    today = args.build / "bin/sluice", SLUICE_CRDS
    config = manifests.todays_config(args.delay, SANITIZER_ENV)

    def upgrade() -> None:
        controller.install(*today)
        controller.stop()
        stage.kube.apply(config)
        controller.start()

    controller.install(*((plan.released.sluice, plan.released.crds) if plan.released else today))
    team.move_in()
    if not plan.released:
        stage.kube.apply(config)
    controller.start()
    footprints = play(player, rounds, upgrade if plan.released else None, plan.faults)
    player.finish(releases, args.quiet)

    kinds = judge.kinds(releases)
    print(f"{len(releases)} releases ended right. No write for {args.quiet:g} s.")
    for kind in KINDS:
        print(f"  {kind}: {kinds[kind]}")
    check_came_about(KINDS, kinds, "kinds of release")
    print(visitors.summary())
    sanitizers = controller.sanitizers()
    controller.stop()
    print(f"A clean exit, and no report. Sanitizers: {', '.join(sanitizers) or 'none'}.")
    if len(footprints) < LEAST_ROUNDS:
        print("Too few rounds to judge memory and descriptors.")
    else:
        print("Level:", ", ".join(check_level(footprints, bool(sanitizers))))


def keep_evidence(sandbox: Sandbox, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for pattern in ("*.log", "history.jsonl", "local/audit*.log"):
        for path in sandbox.directory.glob(pattern):
            shutil.copy(path, folder)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add("--build", type=lambda path: Path(path).resolve(), required=True, help=argparse.SUPPRESS)
    add("--releases", type=int, default=100, help="default: %(default)s")
    add("--apps", type=int, help=f"releases side by side; default: half, and at most {_MOST_APPS}")
    add("--seed", type=int, default=1, help="default: %(default)s")
    add("--delay", type=int, default=8, help="seconds that the proxy may lag; default: 8")
    add("--quiet", type=float, default=35, help="seconds of silence at the end; default: 35")
    add("--without", action="append", default=[], choices=[*FAULTS, UPGRADE], help="a fault")
    args = parser.parse_args()
    if args.apps is None:
        args.apps = min(_MOST_APPS, max(FEWEST_APPS, (args.releases + 1) // 2))
    if not FEWEST_APPS <= args.apps <= args.releases:
        parser.error(
            f"a round with every kind of release takes {FEWEST_APPS} apps: give at least so many "
            "--apps, and no fewer --releases than apps"
        )
    if args.delay < 0 or args.quiet < 0:
        parser.error("--delay and --quiet cannot be negative")
    return args


def main() -> None:
    args = read_arguments()
    plan = prepare(args)
    crds = [plan.released.crds if plan.released else SLUICE_CRDS]
    with Sandbox(crds, on_demand=True, api_server_flags=API_SERVER_FLAGS) as sandbox:
        try:
            with ExitStack() as stack:
                perform(plan, sandbox, stack)
        except Finding as finding:
            evidence = args.build / f"test/chaos/seed-{args.seed}"
            keep_evidence(sandbox, evidence)
            sys.exit(f"FAILED with --seed {args.seed}: {finding}\nThe logs are in {evidence}")


if __name__ == "__main__":
    main()
