"""One Application at two sizes: what its first sync, an upgrade and a restart cost.

Its objects are in one Git folder. A tenth are Deployments without pods, whose controller writes
to each. The rest are ConfigMaps, Secrets and ServiceAccounts. The upgrade changes them all.
"""

import json
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from contenders import NAMESPACE, Contender, Running, sluice
from rest import seconds_until_idle
from runs import Column, options, positive, take
from sets import has_release
from sluice_sandbox import Kube, Object
from table import Figures, growth
from waves import commit_all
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
    origin.mkdir(exist_ok=True)
    documents = (json.dumps(manifest(number, value)) for number in range(count))
    (origin / "all.yaml").write_text("\n---\n".join(documents))
    return commit_all(origin, value)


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
            if has_release(commit, app) and REFRESH not in app["metadata"].get("annotations", {}):
                return


def measure(contender: Contender, count: int) -> Figures:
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
            figures[f"{name}, CPU time, s"] = running.usage.cpu_seconds() - cpu
            figures[f"{name}, passes"] = running.metrics()[PASSES] - passes

        with Running(contender, sandbox) as running:
            seconds_until_idle(running)
            for name, value in (("First sync", "first"), ("Upgrade", "second")):
                commit = publish(origin, count, value)
                cpu = running.usage.cpu_seconds()
                step(name, running, commit, cpu, running.metrics().get(PASSES, 0))
            figures["Peak memory, MiB"] = running.usage.peak_mib
        with Running(contender, sandbox) as running:
            step("Restart", running, commit)
    return figures


def main() -> None:
    parser = options("sync", __doc__)
    parser.add_argument("--sizes", type=positive, nargs=2, default=[200, 2000], metavar="N")
    args = parser.parse_args()

    contender = sluice(args.build, "application")
    columns = [
        Column(f"{count:,} objects", contender, partial(measure, contender, count))
        for count in sorted(set(args.sizes))
    ]
    take(args, columns, {}).print({"Ratio": growth})


if __name__ == "__main__":
    main()
