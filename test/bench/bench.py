"""Runs the same releases under Sluice and under Argo Rollouts, and prints a table of medians."""

import argparse
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import workloads
from contenders import NAMESPACE, Contender, Running
from sluice_sandbox import SLUICE_CRDS, Sandbox, run

ARGO_PLUGIN = Path(__file__).parents[2] / "sample-plugins/argo-bridge/internal/argoprobe"
NO_SCRAPES = "1h"


def contenders(build: Path, peer: Path | None, peer_crds: list[Path]) -> list[Contender]:
    sluice = (
        *(str(build / "bin/sluice"), "controller", "--controllers=rollout,analysis"),
        *(f"--home-namespace={NAMESPACE}", "--config-map=argo-rollouts-config"),
        "--listen=127.0.0.1:{port}",
    )
    found = [Contender("Sluice", sluice, (SLUICE_CRDS,), build / "test/bench/instant")]
    if peer:
        plugin = build / "argoprobe"
        run("go", "-C", ARGO_PLUGIN, "build", "-o", plugin, ".")
        argo = (str(peer.resolve()), "--metricsPort={port}", "--healthzPort={port}")
        unlimited = (*argo, "--qps=10000", "--burst=10000")
        found.append(Contender("Argo Rollouts", argo, tuple(peer_crds), plugin))
        found.append(Contender("Argo, no QPS limit", unlimited, tuple(peer_crds), plugin))
    return found


def measure(contender: Contender | None, count: int) -> workloads.Figures:
    with Sandbox(contender.crds if contender else (), scrape_interval=NO_SCRAPES) as sandbox:
        kube = sandbox.cluster.kube
        if not contender:
            return workloads.floor(kube, count)
        running = Running(contender, sandbox)
        try:
            return workloads.ten_steps(kube) | workloads.fleet(kube, running, count)
        except TimeoutError:
            sys.exit(f"{contender.name} stopped making progress:\n{running.process.log_tail()}")
        finally:
            running.stop()


def print_table(results: dict[str, list[workloads.Figures]]) -> None:
    print("| |", " | ".join(results), "|")
    print("|---" * (len(results) + 1) + "|")
    for row in results["Sluice"][0]:
        cells = (
            f"{statistics.median(each[row] for each in runs):.3g}" if row in runs[0] else ""
            for runs in results.values()
        )
        print(f"| {row} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=Path, help="an Argo Rollouts controller")
    parser.add_argument("--peer-crds", type=Path, nargs="+", help="its CRDs: files or a folder")
    parser.add_argument("--rollouts", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()
    if args.peer and not args.peer_crds:
        parser.error("--peer needs --peer-crds")

    everyone = [*contenders(args.build, args.peer, args.peer_crds), None]
    results: dict[str, list[workloads.Figures]] = defaultdict(list)
    for number in range(1, args.runs + 1):
        for contender in everyone:
            name = contender.name if contender else "Floor"
            results[name].append(measure(contender, args.rollouts))
            print(f"run {number}, {name}: {results[name][-1]}", file=sys.stderr, flush=True)
    print_table(results)


if __name__ == "__main__":
    main()
