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
from functools import partial
from itertools import pairwise
from pathlib import Path

from contenders import NAMESPACE, Contender, Running, sluice, writes
from runs import Column, options, positive, take
from sets import WAVES, has_release, rolling_sync, wait_for_full_status, wave_of
from sluice_sandbox import Kube, Object, run
from table import Figures, growth
from workloads import PATIENCE, TIME

REFRESH = "argocd.argoproj.io/application-set-refresh"
LARGEST = 2000  # Applications, all of which a set's status has room for


def publish(origin: Path, count: int, value: str) -> str:
    """Commits a folder for each Application, and returns the commit."""
    for number in range(count):
        name = f"web-{number}"
        folder = origin / WAVES[wave_of(number)] / name
        folder.mkdir(parents=True, exist_ok=True)
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        (folder / "config.json").write_text(json.dumps(manifest | {"data": {"value": value}}))
    return commit_all(origin, value)


def commit_all(origin: Path, message: str) -> str:
    def git(*args: str) -> str:
        env = {"GIT_CONFIG_GLOBAL": "/dev/null", "EMAIL": "bench@example.com"}
        return run("git", "-C", origin, "-c", "user.name=bench", *args, env=env)

    git("init")
    git("add", "--all")
    git("commit", f"--message={message}")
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
    generator = {"git": {"repoURL": url, "directories": [{"path": "*/*"}]}}
    manifest = rolling_sync(generator, template, max_update)
    manifest["metadata"]["annotations"] = {REFRESH: "true"}
    return manifest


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
            elif name not in done and has_release(commit, app):
                done.add(name)
                ended[wave] = time.monotonic()
            if len(done) == count:
                break
    return time.monotonic() - began, [started[b] - ended[a] for a, b in pairwise(WAVES)]


def measure(contender: Contender, args: argparse.Namespace, count: int) -> Figures:
    with contender.sandbox() as sandbox, Running(contender, sandbox) as running:
        kube, usage, origin = sandbox.cluster.kube, running.usage, sandbox.directory / "origin"

        def release_of(value: str) -> tuple[float, list[float], Object]:
            commit = publish(origin, count, value)
            revision = "HEAD" if args.branch else commit
            manifest = application_set(origin.as_uri(), revision, args.max_update)
            seconds, delays = release(kube, manifest, commit, count)
            return seconds, delays, wait_for_full_status(kube, commit, count)

        release_of("first")
        before = running.requests_when_quiet()
        cpu, own_cpu = usage.cpu_seconds(), usage.roots_cpu_seconds()
        seconds, delays, status = release_of("second")
        requests = running.requests_when_quiet() - before
        return {
            "CPU time, s": usage.cpu_seconds() - cpu,
            "CPU time without git, s": usage.roots_cpu_seconds() - own_cpu,
            "API writes": writes(requests),
            "Of those, to the set": writes(requests, "applicationsets"),
            "Applications in the set's status": len(status["applicationStatus"]),
            "From a wave's turn to its start, median, ms": statistics.median(delays) * 1000,
            "From a wave's turn to its start, worst, ms": max(delays) * 1000,
            TIME: seconds,
            "Peak memory, MiB": usage.peak_mib,
        }


def main() -> None:
    parser = options("waves", __doc__)
    parser.add_argument("--sizes", type=positive, nargs=2, default=[100, 1000], metavar="N")
    parser.add_argument("--max-update", help="of every wave; by default it has none")
    parser.add_argument(
        "--branch", action="store_true", help="follow a branch instead of pinning each commit"
    )
    args = parser.parse_args()
    if min(args.sizes) < len(WAVES):
        parser.error(f"--sizes: each wave needs an Application, so at least {len(WAVES)}")
    if max(args.sizes) > LARGEST:
        parser.error(f"--sizes: the set's status must list every Application, so at most {LARGEST}")

    contender = sluice(args.build, "appset,application")
    columns = [
        Column(f"{count:,} Applications", contender, partial(measure, contender, args, count))
        for count in sorted(set(args.sizes))
    ]
    work = {"maxUpdate": args.max_update, "branch": args.branch}
    take(args, columns, work).print({"Ratio": growth})


if __name__ == "__main__":
    main()
