"""How long after `helm push` an Application's targetRevision changes, by notification alone.

The clock starts when the registry stores the tag, by its file's time, and stops when a watch on the
API server shows the new version.
"""

import argparse
import json
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sluice_sandbox import SLUICE_CRDS, Kube, Sandbox, free_port, http_get

SECRET = "benchmark"


def start_controller(sandbox: Sandbox, sluice: Path) -> str:
    """Returns the webhook's URL. The interval is too long for a poll to play a part."""
    address = f"127.0.0.1:{free_port()}"
    argv: list[str | Path] = [sluice, "controller", "--kubeconfig", sandbox.cluster.kubeconfig]
    argv += ["--home-namespace=default", "--controllers=chart", "--chart-interval=24h"]
    process = sandbox.workspace.spawn("sluice", [*argv, "--listen", address])
    process.wait_until(lambda: http_get(f"http://{address}/readyz"))
    return f"http://{address}/webhook"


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


def measure(sandbox: Sandbox, sluice: Path, pushes: int) -> list[float]:
    kube = Kube(sandbox.cluster.kubeconfig)
    secret = {"metadata": {"name": "sluice-webhook"}, "stringData": {"secret": SECRET}}
    kube.create({"apiVersion": "v1", "kind": "Secret", **secret})
    sandbox.registry = start_registry(sandbox, start_controller(sandbox, sluice))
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench push", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--pushes", type=int, default=21)
    args = parser.parse_args()
    with Sandbox([SLUICE_CRDS]) as sandbox:
        delays = measure(sandbox, args.build / "bin/sluice", args.pushes)
    print(
        f"push to targetRevision: median {statistics.median(delays) * 1000:.0f} ms, "
        f"longest {max(delays) * 1000:.0f} ms, over {len(delays)} pushes; "
        f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    main()
