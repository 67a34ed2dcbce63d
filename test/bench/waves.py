"""One ApplicationSet in ten waves, at two sizes: what a release costs, and how soon a wave starts.

Each Application is a folder of one Git repository, with a ConfigMap in it. The second release is
measured, which changes them all. A wave's turn comes when a watch shows the last Application of the
wave before Synced and Healthy on that release, and it starts when the watch shows its first
operation.
"""

import argparse
import json
import statistics
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from contenders import NAMESPACE, Running, sluice
from sluice_sandbox import Kube, Object, run
from table import Figures, Table, growth
from workloads import PATIENCE

WAVES = [f"wave-{number}" for number in range(10)]
REFRESH = "argocd.argoproj.io/application-set-refresh"


def publish(origin: Path, count: int, value: str) -> str:
    """Commits a folder for each Application, and returns the commit."""
    for number in range(count):
        name = f"web-{number}"
        folder = origin / WAVES[number % len(WAVES)] / name
        folder.mkdir(parents=True, exist_ok=True)
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        (folder / "config.json").write_text(json.dumps(manifest | {"data": {"value": value}}))

    def git(*args: str) -> str:
        env = {"GIT_CONFIG_GLOBAL": "/dev/null", "EMAIL": "bench@example.com"}
        return run("git", "-C", origin, "-c", "user.name=bench", *args, env=env)

    git("init")
    git("add", "--all")
    git("commit", f"--message={value}")
    return git("rev-parse", "HEAD").strip()


def application_set(url: str, revision: str, max_update: str | None) -> Object:
    template = {
        "metadata": {"name": "{{path.basename}}", "labels": {"wave": "{{path[0]}}"}},
        "spec": {
            "project": "default",
            "source": {"repoURL": url, "path": "{{path}}", "targetRevision": revision},
            "destination": {"name": "in-cluster", "namespace": NAMESPACE},
        },
    }
    cap = {"maxUpdate": max_update} if max_update else {}
    steps = [
        {"matchExpressions": [{"key": "wave", "operator": "In", "values": [wave]}], **cap}
        for wave in WAVES
    ]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web", "annotations": {REFRESH: "true"}},
        "spec": {
            "generators": [{"git": {"repoURL": url, "directories": [{"path": "*/*"}]}}],
            "template": template,
            "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
        },
    }


def has_release(app: Object, commit: str) -> bool:
    status = app.get("status", {})
    sync = status.get("sync", {})
    return (
        "operation" not in app
        and (sync.get("status"), sync.get("revision")) == ("Synced", commit)
        and status["health"]["status"] == "Healthy"
    )


def release(kube: Kube, manifest: Object, commit: str, count: int) -> tuple[float, list[float]]:
    """Returns the seconds that it took, and those from each later wave's turn to its start."""
    started: dict[str, float] = {}
    ended: dict[str, float] = {}
    done = set()
    with closing(kube.watch("Application", timeout=PATIENCE)) as events:
        began = time.monotonic()
        kube.apply(manifest)
        for _, app in events:
            name, wave = app["metadata"]["name"], app["metadata"]["labels"]["wave"]
            if app.get("operation", {}).get("sync", {}).get("revision") == commit:
                started.setdefault(wave, time.monotonic())
            elif name not in done and has_release(app, commit):
                done.add(name)
                ended[wave] = time.monotonic()
            if len(done) == count:
                break
    return time.monotonic() - began, [started[b] - ended[a] for a, b in pairwise(WAVES)]


def measure(args: argparse.Namespace, count: int) -> Figures:
    contender = sluice(args.build, "appset,application")
    with contender.sandbox() as sandbox, Running(contender, sandbox) as running:
        origin = sandbox.directory / "origin"

        def release_of(value: str) -> tuple[float, list[float]]:
            commit = publish(origin, count, value)
            revision = "HEAD" if args.branch else commit
            manifest = application_set(origin.as_uri(), revision, args.max_update)
            return release(sandbox.cluster.kube, manifest, commit, count)

        release_of("first")
        writes, cpu = running.writes_when_quiet(), running.cpu_seconds()
        seconds, delays = release_of("second")
        return {
            "Time until all are Healthy, s": seconds,
            "API writes": running.writes_when_quiet() - writes,
            "CPU time, s": running.cpu_seconds() - cpu,
            "Peak memory, MiB": running.peak_mib,
            "From a wave's turn to its start, median, ms": statistics.median(delays) * 1000,
            "From a wave's turn to its start, worst, ms": max(delays) * 1000,
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench waves", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100, 1000], metavar="N")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--max-update", help="of every wave; by default it has none")
    parser.add_argument(
        "--branch", action="store_true", help="follow a branch instead of pinning each commit"
    )
    args = parser.parse_args()
    if min(args.sizes) < len(WAVES):
        parser.error(f"--sizes: each wave needs an Application, so at least {len(WAVES)}")

    table = Table()
    for _ in range(args.runs):
        for count in sorted(args.sizes):
            table.add(f"{count:,} Applications", measure(args, count))
    table.print("Ratio", growth)


if __name__ == "__main__":
    main()
