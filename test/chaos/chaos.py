"""Runs releases in a sandbox under random faults, and checks that each ends right."""

import argparse
import json
import random
import shutil
import sys
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import disk
from controller import Controller, Footprint
from examiner import Examiner
from faults import FAULTS, Stage
from history import API_SERVER_FLAGS, History
from plot import CONTROLLER_KILLED, DISK_FULL, Round, deal
from rounds import Player
from sluice_sandbox import SLUICE_CRDS, Relay, Sandbox, SandboxError
from team import Team
from waiting import Finding

LEAST_ROUNDS_FOR_LEVEL = 6
# How far each figure may rise. Which releases are bad, and so what is cached, differs by round.
SLACK = {"heap_kib": 1.05, "resident_kib": 1.1, "descriptors": 1, "threads": 1, "children": 1}


def perform(player: Player, rounds: list[Round], faults: set[str], quiet: float) -> list[Footprint]:
    """Returns the last controller's footprint after each of its rounds."""
    began = time.monotonic()
    struck: Counter[str] = Counter()
    survived: Counter[str] = Counter()  # by the last controller
    footprints = []
    player.install()
    for number, round_ in enumerate(rounds, 1):
        hits = player.play(round_)
        struck += hits
        report = f"round {number}, {time.monotonic() - began:.0f} s: {hits.total()} faults"
        if not round_.mortal:
            survived += hits
            footprints.append(player.footprint())
            report += f"; then {footprints[-1]}"
        print(report, flush=True)

    player.await_silence(quiet)
    player.check(rounds[-1].releases)
    releases = [release for round_ in rounds for release in round_.releases]
    print(
        f"{len(releases)} releases ended right:",
        f"{sum(bool(release.app.source) for release in releases)} through waves,",
        f"{sum(bool(release.flaw) for release in releases)} bad. No write for {quiet:g} s.",
    )
    for fault in sorted(faults):
        print(f"  {fault}: {struck[fault]}, of which the last controller met {survived[fault]}")
    check_struck(faults, struck, "in the whole run")
    if len(footprints) >= LEAST_ROUNDS_FOR_LEVEL:
        check_struck(faults - {CONTROLLER_KILLED}, survived, "in the last controller's life")
    return footprints


def check_struck(faults: set[str], struck: Counter[str], when: str) -> None:
    if missed := sorted(fault for fault in faults if not struck[fault]):
        raise Finding(f"there is no evidence of these faults {when}: {', '.join(missed)}")


def check_level(footprints: list[Footprint], sanitized: bool) -> None:
    """The last two rounds may not both end above the first three."""
    if len(footprints) < LEAST_ROUNDS_FOR_LEVEL:
        print("Too few rounds to judge memory and descriptors.")
        return
    # A sanitizer keeps freed memory, and a record of each stack and thread that it has seen.
    figures = [figure for figure in SLACK if not (sanitized and figure == "resident_kib")]
    for figure in figures:
        values = [getattr(each, figure) for each in footprints]
        if min(values[-2:]) > max(values[:3]) * SLACK[figure]:
            raise Finding(f"the controller's {figure} grew: {values}")
    print("Level:", ", ".join(figures))


def keep_evidence(sandbox: Sandbox, history: History, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for pattern in ("*.log", "sanitizer.*", "local/audit.log"):
        for path in sandbox.directory.glob(pattern):
            shutil.copy(path, folder)
    with (folder / "history.jsonl").open("w") as file:
        file.writelines(json.dumps(asdict(entry)) + "\n" for entry in history.entries[:])


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--releases", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument(
        "--quiet", type=float, default=35, help="seconds of silence at the end; default: 35"
    )
    parser.add_argument(
        "--without", action="append", default=[], choices=FAULTS, help="a fault to leave out"
    )
    args = parser.parse_args()
    if args.releases < 1:
        parser.error("--releases must be at least 1")
    return args


def main() -> None:
    args = read_arguments()
    build = args.build.resolve()
    faults = set(FAULTS) - set(args.without)
    cache = build / "test/chaos/cache"
    try:
        if DISK_FULL in faults:
            disk.mount(cache)
    except SandboxError as error:
        # In pytest's words, which scripts/test looks for.
        print(f"SKIPPED [1] the fault `{DISK_FULL}`, for want of a private mount: {error}")
        faults.remove(DISK_FULL)

    rng = random.Random(args.seed)
    rounds = deal(rng, args.releases, {name: FAULTS[name].rate for name in sorted(faults)})
    sandbox = Sandbox([SLUICE_CRDS], scrape_interval="1h", api_server_flags=API_SERVER_FLAGS)
    with sandbox, Relay(sandbox.cluster) as relay:
        history = History(sandbox.etcd)
        if DISK_FULL not in faults:
            cache = sandbox.directory / "cache"
        try:
            controller = Controller(sandbox, relay, build / "bin/sluice", cache)
            examiner = Examiner(history, [each for round_ in rounds for each in round_.releases])
            stage = Stage(rng, sandbox.cluster, relay, controller, history, cache)
            apps = [release.app for release in rounds[0].releases]
            player = Player(stage, Team(sandbox, history, examiner), examiner, apps)
            footprints = perform(player, rounds, faults, args.quiet)
            sanitizers = controller.sanitizers()
            controller.stop()
            print(f"A clean exit, and no report. Sanitizers: {', '.join(sanitizers) or 'none'}.")
            check_level(footprints, bool(sanitizers))
        except Finding as finding:
            evidence = build / f"test/chaos/seed-{args.seed}"
            keep_evidence(sandbox, history, evidence)
            sys.exit(f"FAILED with --seed {args.seed}: {finding}\nThe logs are in {evidence}")


if __name__ == "__main__":
    main()
