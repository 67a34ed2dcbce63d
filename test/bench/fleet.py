"""Runs the same releases under Sluice and under Argo Rollouts, and with no controller at all."""

import argparse
import json
from pathlib import Path

import workloads
from contenders import NO_SCRAPES, Contender, Running, argo_rollouts, sluice
from sluice_sandbox import Sandbox
from table import Figures, Table

FLOOR = "Floor"


def measure(contender: Contender | None, count: int) -> Figures:
    if not contender:
        with Sandbox(scrape_interval=NO_SCRAPES) as sandbox:
            return workloads.floor(sandbox.cluster.kube, count)
    with contender.sandbox() as sandbox, Running(contender, sandbox) as running:
        kube = sandbox.cluster.kube
        return workloads.ten_steps(kube) | workloads.fleet(kube, running, count)


def measure_once(contender: Contender | None, count: int, run: int, kept: Path) -> Figures:
    """Takes a run's figures from the file, where it adds them if they are not there yet."""
    key = {"contender": contender.name if contender else FLOOR, "rollouts": count}
    records = map(json.loads, kept.read_text().splitlines() if kept.exists() else [])
    runs: list[Figures] = [each["figures"] for each in records if key.items() <= each.items()]
    if run < len(runs):
        return runs[run]
    figures = measure(contender, count)
    with kept.open("a") as file:
        print(json.dumps({**key, "figures": figures}), file=file)
    return figures


def against_the_better(medians: Figures) -> float | None:
    peers = [median for name, median in medians.items() if name not in ("Sluice", FLOOR)]
    return medians["Sluice"] / min(peers) if peers else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench fleet", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=Path, help="an Argo Rollouts controller")
    parser.add_argument(
        "--peer-crds",
        type=Path,
        nargs="+",
        help="its CRDs: files or a folder (default: manifests/crds of the checkout that it is in)",
    )
    parser.add_argument("--rollouts", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="measure the peer and the floor only once"
    )
    args = parser.parse_args()

    peers: list[Contender] = []
    if args.peer:
        folders = args.peer.resolve().parents
        crds = args.peer_crds or [
            path for folder in folders for path in folder.glob("manifests/crds/*-crd.yaml")
        ]
        if not crds:
            parser.error(f"{args.peer} is not in a checkout of Argo Rollouts: give --peer-crds")
        peers = argo_rollouts(args.build, args.peer, crds)

    table = Table()
    for run in range(args.runs):
        table.add("Sluice", measure(sluice(args.build, "rollout,analysis"), args.rollouts))
        for other in [*peers, None]:
            table.add(
                other.name if other else FLOOR,
                measure_once(other, args.rollouts, run, args.keep)
                if args.keep
                else measure(other, args.rollouts),
            )
    table.print("Sluice against the better", against_the_better)


if __name__ == "__main__":
    main()
