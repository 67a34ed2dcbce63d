"""One Application at two sizes: what its first sync, an upgrade and a restart cost.

Its objects are in one Git folder. A tenth are Deployments without pods, whose controller writes
to each. The rest are ConfigMaps, Secrets and ServiceAccounts. The upgrade changes them all.
"""

import argparse
import json
import time
from contextlib import closing
from pathlib import Path

from contenders import NAMESPACE, Running, sluice
from rest import seconds_until_idle
from sluice_sandbox import Kube, Object, run
from table import Figures, Table, growth
from waves import has_release
from workloads import PATIENCE

REFRESH = "argocd.argoproj.io/refresh"
PASSES = 'sluice_pass_duration_seconds_count{planner="application"}'


def manifest(number: int, value: str) -> Object:
    name = f"web-{number}"
    head = {"apiVersion": "v1", "metadata": {"name": name, "labels": {"value": value}}}
    if number % 10 == 0:
        pod = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "main", "image": f"web:{value}"}]},
        }
        spec = {"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": pod}
        return head | {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}
    rest: list[Object] = [
        {"kind": "ConfigMap", "data": {"value": value}},
        {"kind": "Secret", "stringData": {"value": value}},
        {"kind": "ServiceAccount"},
    ]
    return head | rest[number % len(rest)]


def publish(origin: Path, count: int, value: str) -> str:
    def git(*args: str) -> str:
        env = {"GIT_CONFIG_GLOBAL": "/dev/null", "EMAIL": "bench@example.com"}
        return run("git", "-C", origin, "-c", "user.name=bench", *args, env=env)

    origin.mkdir(exist_ok=True)
    documents = (json.dumps(manifest(number, value)) for number in range(count))
    (origin / "all.yaml").write_text("\n---\n".join(documents))
    git("init")
    git("add", "--all")
    git("commit", f"--message={value}")
    return git("rev-parse", "HEAD").strip()


def sync(kube: Kube, origin: Path, commit: str) -> None:
    """Points the Application at the commit, and waits until it is compared, Synced and Healthy."""
    spec = {
        "source": {"repoURL": origin.as_uri(), "path": ".", "targetRevision": commit},
        "destination": {"name": "in-cluster", "namespace": NAMESPACE},
        "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
    }
    metadata = {"name": "web", "annotations": {REFRESH: "normal"}}
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata}
    kube.apply(head | {"spec": spec})
    with closing(kube.watch("Application", timeout=PATIENCE)) as events:
        for _, app in events:
            if has_release(app, commit) and REFRESH not in app["metadata"].get("annotations", {}):
                return


def measure(build: Path, count: int) -> Figures:
    contender = sluice(build, "application")
    figures: Figures = {}
    with contender.sandbox() as sandbox:
        origin = sandbox.directory / "origin"

        def step(
            name: str, running: Running, commit: str, cpu: float = 0, passes: float = 0
        ) -> None:
            """`cpu` and `passes` are what the controller had used before."""
            began = time.monotonic()
            sync(sandbox.cluster.kube, origin, commit)
            figures[f"{name}, time until Healthy, s"] = time.monotonic() - began
            seconds_until_idle(running)
            figures[f"{name}, CPU time, s"] = running.cpu_seconds() - cpu
            figures[f"{name}, passes"] = running.metrics()[PASSES] - passes

        with Running(contender, sandbox) as running:
            seconds_until_idle(running)
            for name, value in (("First sync", "first"), ("Upgrade", "second")):
                commit = publish(origin, count, value)
                step(name, running, commit, running.cpu_seconds(), running.metrics().get(PASSES, 0))
            figures["Peak memory, MiB"] = running.peak_mib
        with Running(contender, sandbox) as running:
            step("Restart", running, commit)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench sync", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--sizes", type=int, nargs=2, default=[200, 2000], metavar="N")
    parser.add_argument("--runs", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()

    table = Table()
    for _ in range(args.runs):
        for count in sorted(args.sizes):
            table.add(f"{count:,} objects", measure(args.build, count))
    table.print("Ratio", growth)


if __name__ == "__main__":
    main()
