"""Deploys charts with Helm and with Sluice, and compares the objects.

Each tool has a cluster of its own, so that both can use the same names. Charts take turns, because
their CRDs and other cluster-scoped objects would clash.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from deployers import Helm, Sluice
from forecast import changes_between, wrong_forecasts
from objects import Randomness, Snapshot, deletion_differences, differences, is_hook, not_kept
from packages import Chart, find_charts
from sluice_sandbox import SLUICE_CRDS, Sandbox, SandboxError
from stage import API_SERVER_FLAGS, Mismatch, Stage

MOST_LINES = 12  # of one chart's differences
_TRAITS = {
    "CustomResourceDefinition": "CRDs",
    "StatefulSet": "StatefulSets",
    "MutatingWebhookConfiguration": "webhooks",
    "ValidatingWebhookConfiguration": "webhooks",
    "APIService": "APIServices",
}


@dataclass
class Result:
    """`refusal` is Helm's own failure, after which there is nothing to compare with."""

    step: str = "install"
    objects: int = 0
    traits: set[str] = field(default_factory=set)
    health: str = ""
    foreseen: Counter[str] = field(default_factory=Counter)  # if `sluice diff` was right
    faults: list[str] = field(default_factory=list)
    refusal: str = ""


def find_faults(chart: Chart, helm: Helm, sluice: Sluice, result: Result) -> Iterator[str]:
    """Keeps result.step at the step that is under way."""
    earlier: tuple[Snapshot, Snapshot] | None = None
    for package in chart.versions:
        result.step = "upgrade" if earlier else "install"
        rendered = helm.render(chart, package)
        helm.deploy(chart, package)
        before = sluice.stage.snapshot()
        diff = sluice.diff(chart, package) if earlier else None
        sluice.deploy(chart, package)
        helm.stage.wait_for_rest(helm.stage.pod_versions, 1)
        sluice.stage.wait_for_rest(sluice.stage.pod_versions, 1)
        # Seconds have passed, so a time in the chart counts as random too.
        randomness = Randomness.between(rendered, helm.render(chart, package))
        theirs, ours = helm.stage.snapshot(), sluice.stage.snapshot()
        yield from differences(theirs, ours, randomness)
        if earlier:
            yield from not_kept((earlier[0], theirs), (earlier[1], ours), randomness)
        earlier = theirs, ours
        if diff:
            changes = changes_between(before, ours)
            wrong = list(wrong_forecasts(diff, changes))
            yield from wrong
            if not wrong:
                result.foreseen.update(changes.values())
                result.foreseen["unchanged"] = len(ours.keys() - changes.keys())

        result.objects = len(theirs)
        result.traits |= {_TRAITS[key.kind] for key in theirs if key.kind in _TRAITS}
        hooks = [each["metadata"]["annotations"] for each in rendered if is_hook(each)]
        if any("test" not in annotations["helm.sh/hook"] for annotations in hooks):
            result.traits.add("hooks")
        if any(kind == "Secret" for kind, _, _ in randomness.random):
            result.traits.add("generated secrets")

    result.step = "restart"
    yield from (f"Sluice wrote: {write}" for write in sluice.writes_after_restart(chart))
    result.health = sluice.health(chart)

    result.step = "delete"
    helm.delete(chart)
    sluice.delete(chart)
    yield from deletion_differences(helm.stage.snapshot(), sluice.stage.snapshot())


def compare(chart: Chart, helm: Helm, sluice: Sluice) -> Result:
    result = Result()
    for stage in (helm.stage, sluice.stage):
        stage.open(chart.name)
    try:
        for fault in find_faults(chart, helm, sluice, result):
            result.faults.append(f"{result.step}: {fault}")
    except Mismatch as error:
        result.faults.append(f"{result.step}: {error}")
    except SandboxError as error:
        result.refusal = f"{result.step}: {error}"
    sluice.forget(chart)
    for stage in (helm.stage, sluice.stage):
        stage.close()
    return result


def report(chart: Chart, result: Result) -> None:
    verdict = "DIFFERS" if result.faults else "not compared" if result.refusal else "same"
    versions = " to ".join(package.version for package in chart.versions)
    facts = [f"{result.objects} objects", *sorted(result.traits, key=str.lower)]
    print(f"{chart.name} {versions}: {verdict} ({', '.join(facts)}) {result.health}".rstrip())
    if result.foreseen:
        counts = (f"{n} {change}" for change, n in sorted(result.foreseen.items()) if n)
        print(f"    sluice diff was exact: {', '.join(counts)}")
    for line in filter(None, [*result.faults[:MOST_LINES], result.refusal]):
        print(f"    {line}")
    if len(result.faults) > MOST_LINES:
        print(f"    and {len(result.faults) - MOST_LINES} more")
    sys.stdout.flush()


def compare_folder(folder: Path, names: list[str], program: Path, timeout: float) -> bool:
    """Returns whether some chart was compared, and none differs."""
    with Sandbox([SLUICE_CRDS], scrape_interval="1h", api_server_flags=API_SERVER_FLAGS) as sandbox:
        home = sandbox.directory / "helm-home"
        charts = find_charts(folder, sandbox.directory)
        if missing := set(names) - {chart.name for chart in charts}:
            raise SandboxError(f"{folder} has no chart named {', '.join(sorted(missing))}")
        helm = Helm(Stage(sandbox.add_clusters("helm")[0], timeout), home, timeout)
        sluice = Sluice(Stage(sandbox.cluster, timeout), sandbox, program)
        sluice.restart()

        results = []
        for chart in (chart for chart in charts if not names or chart.name in names):
            for package in chart.versions:
                helm.run("push", "--plain-http", package.path, f"oci://{sandbox.registry}/charts")
            results.append(compare(chart, helm, sluice))
            report(chart, results[-1])

    differing = sum(bool(result.faults) for result in results)
    same = sum(not result.faults and not result.refusal for result in results)
    print(f"{same} the same, {differing} different, {len(results) - same - differing} not compared")
    return same > 0 and differing == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare-charts", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--sluice", type=Path, required=True)
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each step")
    args = parser.parse_intermixed_args()
    if not any(args.folder.glob("*.tgz")) and not any(args.folder.glob("*/Chart.yaml")):
        parser.error(f"{args.folder} holds no chart: neither NAME.tgz nor NAME/Chart.yaml")
    try:
        same = compare_folder(
            args.folder.resolve(), args.names, args.sluice.resolve(), args.timeout
        )
    except (SandboxError, Mismatch) as error:
        print(f"compare-charts: {error}", file=sys.stderr)
        return 1
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
