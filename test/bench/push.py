"""How long after `helm push` an Application's targetRevision changes, by notification alone.

The clock starts when the registry stores the tag, by its file's time, and stops when a watch on the
API server shows the new version.
"""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from contenders import Contender, Running, sluice
from runs import Column, options, positive, take
from sluice_sandbox import Kube, Sandbox, free_port, http_get
from table import Figures

SECRET = "benchmark"


def start_registry(sandbox: Sandbox, webhook: str) -> str:
    """Returns the address of a registry like the sandbox's, but with notifications on."""
    config = json.loads((sandbox.directory / "registry.json").read_text())
    address = config["http"]["addr"] = f"127.0.0.1:{free_port()}"
    endpoint = {"name": "sluice", "url": webhook, "headers": {"Authorization": [SECRET]}}
    config["notifications"] = {"endpoints": [endpoint]}
    path = sandbox.directory / "notifying.json"
    path.write_text(json.dumps(config))
    process = sandbox.workspace.spawn("notifying", ["docker-registry", "serve", path])
    process.wait_until(lambda: http_get(f"http://{address}/v2/"))
    return address


def follow(kube: Kube, url: str) -> None:
    annotations = {"argocd-image-updater.argoproj.io/chart-version": "*"}
    source = {"repoURL": url, "path": ".", "targetRevision": "0.0.0"}
    kube.create(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": "web", "annotations": annotations},
            "spec": {"project": "default", "source": source, "destination": {"name": "in-cluster"}},
        }
    )


def push(sandbox: Sandbox, pushes: int) -> list[float]:
    """Returns the seconds that each push took to show."""
    kube = sandbox.cluster.kube
    chart = sandbox.directory / "web"
    chart.mkdir()
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 0.0.0\n")
    tags = sandbox.directory / "registry/docker/registry/v2/repositories/charts/web/_manifests/tags"

    changes = kube.watch("Application")

    def pinned(version: str) -> float:
        next(app for _, app in changes if app["spec"]["source"]["targetRevision"] == version)
        return time.time()

    follow(kube, sandbox.push_chart(chart, "0.1.0") + "/web")
    pinned("0.1.0")
    delays = []
    with ThreadPoolExecutor(1) as watcher:
        for version in (f"1.{minor}.0" for minor in range(pushes)):
            seen = watcher.submit(pinned, version)
            sandbox.push_chart(chart, version)
            delays.append(seen.result() - (tags / version / "current/link").stat().st_mtime)
    return delays


def measure(contender: Contender, pushes: int) -> Figures:
    with contender.sandbox() as sandbox:
        secret = {"metadata": {"name": "sluice-webhook"}, "stringData": {"secret": SECRET}}
        sandbox.cluster.kube.create({"apiVersion": "v1", "kind": "Secret", **secret})
        with Running(contender, sandbox) as running:
            running.processes[0].wait_until(lambda: http_get(f"{running.url}/readyz"))
            sandbox.registry = start_registry(sandbox, f"{running.url}/webhook")
            delays = push(sandbox, pushes)
    return {
        "From a push to its targetRevision, median, ms": statistics.median(delays) * 1000,
        "From a push to its targetRevision, worst, ms": max(delays) * 1000,
    }


def main() -> None:
    parser = options("push", __doc__)
    parser.add_argument("--pushes", type=positive, default=21, help="default: %(default)s")
    args = parser.parse_args()

    # The interval is too long for a poll to play a part.
    contender = sluice(args.build, "chart", "--chart-interval=24h")
    column = Column(contender.name, contender, partial(measure, contender, args.pushes))
    take(args, [column], {"pushes": args.pushes}).print({})


if __name__ == "__main__":
    main()
