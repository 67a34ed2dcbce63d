"""Releases a chart to 1,000 Applications in ten waves, under Sluice and under Argo CD, then rests.

Each Application has a namespace of its own. The chart is pushed to the sandbox's registry in two
versions. The first is installed, and the release of the second is measured.
"""

import argparse
import hashlib
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import yaml

import peers
from contenders import Contender, Requests, Running, sluice, writes
from runs import Column, note, options, positive, take
from sets import WAVES, has_release, rolling_sync, wait_for_full_status, wave_of
from sluice_sandbox import SLUICE_CRDS, Kube, Object, Sandbox, SandboxError, run
from table import Figures, against_the_better
from workloads import PATIENCE, TIME, make_namespaces, until_all

VERSIONS = ("101.0.0", "102.0.0")
EARLY = "Deployments changed before their wave's turn"
# Argo CD's periodic refreshes write all the time, so its writes never end.
AFTERMATH = 10  # seconds


def with_version(chart: Path, version: str, folder: Path) -> Path:
    """Copies the chart. Its values often repeat appVersion as a tag, which a release changes."""
    copy = Path(shutil.copytree(chart, folder / version))
    metadata = yaml.safe_load((copy / "Chart.yaml").read_bytes())
    if (old := metadata.get("appVersion")) and (values := copy / "values.yaml").exists():
        values.write_bytes(values.read_bytes().replace(str(old).encode(), version.encode()))
    metadata |= {"version": version, "appVersion": version}
    (copy / "Chart.yaml").write_text(yaml.safe_dump(metadata))
    return copy


def runs_version(deployment: Object, version: str) -> bool:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    return any(version in container["image"] for container in containers)


def is_rolled_out(deployment: Object) -> bool:
    status = deployment.get("status", {})
    counts = {status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")}
    is_current = status.get("observedGeneration") == deployment["metadata"]["generation"]
    return bool(is_current and counts == {deployment["spec"]["replicas"]})


def deployments_in(chart: Path, version: str) -> int:
    """Counts those whose image has the version, which are what shows a release."""
    manifests = yaml.safe_load_all(run("helm", "template", chart, "--no-hooks"))
    deployments = [each for each in manifests if each and each["kind"] == "Deployment"]
    if not (count := sum(runs_version(each, version) for each in deployments)):
        raise SystemExit("--chart: no Deployment of it has an image with its appVersion")
    return count


def count_early(changes: Iterable[Object], version: str, expected: Counter[int]) -> int:
    """Follows Deployments until all run the version. `expected` says how many each wave has.

    Returns how many got the version while one of an earlier wave had yet to roll it out.
    """
    waiting = expected.copy()
    changed, finished, early = set(), set(), 0
    for deployment in changes:
        metadata = deployment["metadata"]
        if not runs_version(deployment, version):
            continue
        wave = wave_of(int(metadata["namespace"].rpartition("-")[2]))
        if metadata["uid"] not in changed:
            changed.add(metadata["uid"])
            early += any(waiting[earlier] for earlier in range(wave))
        if metadata["uid"] not in finished and is_rolled_out(deployment):
            finished.add(metadata["uid"])
            waiting[wave] -= 1
        if not waiting.total():
            break
    return early


def application_set(spec: Object, count: int) -> Object:
    elements = [{"name": f"web-{each}", "wave": WAVES[wave_of(each)]} for each in range(count)]
    destination = {"server": "https://kubernetes.default.svc", "namespace": "{{name}}"}
    template = {
        "metadata": {"name": "{{name}}", "labels": {"wave": "{{wave}}"}},
        "spec": {"project": "default", "destination": destination, **spec},
    }
    return rolling_sync({"list": {"elements": elements}}, template)


def release(kube: Kube, spec: Object, count: int, deployments: int) -> Figures:
    """Ends when every Application and Deployment shows the version, and then the set does."""
    version = spec["source"]["targetRevision"]
    expected = Counter(wave_of(each) for each in range(count) for _ in range(deployments))
    changes = (obj for _, obj in kube.watch("Deployment", "", timeout=PATIENCE))
    watcher = ThreadPoolExecutor(1)
    early = watcher.submit(count_early, changes, version, expected)
    watcher.shutdown(wait=False)  # after a failure, the end of the sandbox ends the watch
    manifest = application_set(spec, count)
    seconds = until_all(
        kube, "Application", count, lambda: kube.apply(manifest), partial(has_release, version)
    )
    healthy_at = time.monotonic()
    figures = {EARLY: early.result(), TIME: seconds + time.monotonic() - healthy_at}
    wait_for_full_status(kube, version, count)
    return figures


def prepare(kube: Kube, url: str, count: int) -> None:
    make_namespaces(kube, (f"web-{number}" for number in range(count)))
    anywhere = [{"server": "*", "namespace": "*"}]
    kinds = [{"group": "*", "kind": "*"}]
    spec = {"sourceRepos": ["*"], "destinations": anywhere, "clusterResourceWhitelist": kinds}
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"}
    kube.apply(head | {"metadata": {"name": "default"}, "spec": spec})
    metadata = {"name": "charts", "labels": {"argocd.argoproj.io/secret-type": "repository"}}
    data = {"name": "charts", "url": url, "type": "helm"}
    data |= {"enableOCI": "true", "insecureOCIForceHttp": "true"}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def publish(sandbox: Sandbox, chart: Path, version: str) -> tuple[Object, int]:
    """Returns an Application's source, and how many Deployments of one will show the version."""
    copy = with_version(chart, version, sandbox.directory)
    url = sandbox.push_chart(copy, version).removeprefix("oci://")
    name = yaml.safe_load((copy / "Chart.yaml").read_bytes())["name"]
    return {"repoURL": url, "chart": name, "targetRevision": version}, deployments_in(copy, version)


def summary(requests: Requests) -> str:
    return ", ".join(f"{count} {' '.join(what)}" for what, count in requests.most_common(12))


def rest(running: Running, seconds: int) -> Figures:
    time.sleep(seconds / 10)  # what is left of the release is not rest
    before, cpu = running.requests(), running.usage.cpu_seconds()
    time.sleep(seconds)
    cpu, requests = running.usage.cpu_seconds() - cpu, running.requests() - before
    note(f"requests at rest: {summary(requests)}")
    return {
        f"CPU time in {seconds} s of rest, s": cpu,
        f"API requests in {seconds} s of rest": requests.total(),
    }


def measure(contender: Contender, args: argparse.Namespace) -> Figures:
    count = args.applications
    tuning = contender.sync_options
    policy = {"syncPolicy": {"syncOptions": tuning}} if tuning else {}
    with contender.sandbox() as sandbox:
        kube = sandbox.cluster.kube
        (first, deployments), (second, _) = (publish(sandbox, args.chart, v) for v in VERSIONS)
        prepare(kube, first["repoURL"], count)
        with Running(contender, sandbox) as running:
            usage = running.usage
            release(kube, {"source": first, **policy}, count, deployments)
            before = running.requests_when_quiet(AFTERMATH)
            cpu, own_cpu = usage.cpu_seconds(), usage.roots_cpu_seconds()
            note(f"the measured release begins, in {sandbox.directory}")
            outcome = release(kube, {"source": second, **policy}, count, deployments)
            requests = running.requests_when_quiet(AFTERMATH) - before
            note(f"requests of the release: {summary(requests)}")
            figures = {
                "Peak memory, MiB": usage.peak_mib,
                "Peak memory without helm and other children, MiB": usage.roots_peak_mib,
                "CPU time, s": usage.cpu_seconds() - cpu,
                "CPU time without them, s": usage.roots_cpu_seconds() - own_cpu,
                TIME: outcome[TIME],
                "API writes": writes(requests),
                "API requests": requests.total(),
                **(rest(running, args.rest) if args.rest else {}),
                EARLY: outcome[EARLY],
            }
            check_end(kube, count, deployments)
    return figures


def check_end(kube: Kube, count: int, deployments: int) -> None:
    version = VERSIONS[-1]
    healthy = sum(has_release(version, app) for app in kube.list("Application"))
    running = sum(
        runs_version(each, version) and is_rolled_out(each) for each in kube.list("Deployment", "")
    )
    if (healthy, running) != (count, count * deployments):
        raise SandboxError(
            f"at the end, only {healthy} of {count} Applications and "
            f"{running} of {count * deployments} Deployments have version {version}"
        )


def chart_folder(text: str) -> Path:
    if not Path(text, "Chart.yaml").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a folder with a Chart.yaml")
    return Path(text)


def chart_digest(chart: Path) -> str:
    files = sorted(path for path in chart.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def main() -> None:
    parser = options("apps", __doc__)
    peers.add_cd_options(parser)
    parser.add_argument(
        "--chart",
        type=chart_folder,
        required=True,
        metavar="FOLDER",
        help="a chart that needs no values, and has no objects outside its namespace",
    )
    parser.add_argument("--applications", type=positive, default=1000, help="default: %(default)s")
    parser.add_argument(
        "--rest", type=int, default=600, metavar="SECONDS", help="0 for none; default: %(default)s"
    )
    args = parser.parse_args()
    if args.rest < 0:
        parser.error(f"--rest: {args.rest} is below 0")

    # The shipped Deployment holds a Lease, whose renewals are requests at rest.
    ours = [sluice(args.build, "appset,application", "--leader-elect")]
    if theirs := peers.argo_cd(parser, args):
        peers.leave_the_network()
        ours.append(peers.on_crds_of(theirs[0], ours[0], SLUICE_CRDS / "applicationsets.yaml"))

    columns = [Column(each.name, each, partial(measure, each, args)) for each in ours + theirs]
    work = {"applications": args.applications, "rest": args.rest, "chart": chart_digest(args.chart)}
    table = take(args, columns, work)
    table.print(against_the_better(ours, theirs))
    # Argo CD's ApplicationSet controller can take a stale Healthy for a wave's end. That only
    # shortens its time, so its figures stand.
    hasty = [name for name, runs in table.runs.items() if any(each[EARLY] for each in runs)]
    for name in hasty:
        note(f"{name}: waves were out of order in at least one run")
    if any(each.name in hasty for each in ours):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
