"""Waves across three real API servers.

SLUICE_WAVE_RUNS sets how many disturbed releases the witness watches, and SLUICE_WAVE_SEED how
they are disturbed.
"""

import os
import random
import time

import pytest
import yaml

from support import Reply, examples, wait_for
from support.waves import ChartInGit, Witness, application_set, check_waves, release, step

pytestmark = pytest.mark.apply_role

WAVES = [{"east"}, {"home", "west"}]
CLUSTERS = {"clusters": {"values": {"wave": "{{metadata.labels.rolloutWave}}"}}}


@pytest.fixture
def fleet(kube, remotes):
    """A client for each cluster, by the name that its Secret gives it."""
    east, west = remotes("east", "west")
    kube.apply(east.secret({"rolloutWave": "first"}))
    home = west.secret({"rolloutWave": "second"})
    kube.apply(home)
    home["metadata"]["name"] = "cluster-home"
    home["stringData"] = {"name": "home", "server": "https://kubernetes.default.svc"}
    kube.apply(home)
    return {"home": kube, "east": east.kube, "west": west.kube}


def test_rolling_update_carries_values_across_clusters_in_order(kube, controller, fleet, tmp_path):
    chart, target = ChartInGit(tmp_path / "ops"), f"{kube.namespace}-web"

    def apply(colour):
        source = chart.source(helm={"values": f"colour: {colour}\n"})
        steps = [step("first", maxUpdate=0), step("second", maxUpdate=1)]
        destination = {"name": "{{name}}", "namespace": target}
        kube.apply(application_set(CLUSTERS, source, destination, steps, kind="RollingUpdate"))
        release(kube, "Healthy")

    controller.start()
    apply("blue")
    witness = Witness()
    for kind in ("Application", "ApplicationSet"):
        witness.watch(kube, kind)
    for name, client in fleet.items():
        witness.watch(client, "ConfigMap", target, name)
    apply("green")
    wait_for(witness.has_caught_up)

    order, generations = [], []
    for kind, cluster, obj in witness.history():
        if kind == "ConfigMap" and obj.get("data", {}).get("colour") == "green":
            order.append(f"{cluster} runs it")
        elif kind == "Application" and "green" in obj["spec"]["source"]["helm"]["values"]:
            order.append(f"{obj['metadata']['name']} has the spec")
        elif kind == "ApplicationSet":
            generations.append(
                [a["observedGeneration"] for a in obj["status"]["applicationStatus"]]
            )
    assert list(dict.fromkeys(order)) == [
        f"{name} {what}"
        for name in ("east", "home", "west")
        for what in ("has the spec", "runs it")
    ]
    assert [2, 1, 1] in generations and [2, 2, 1] in generations and generations[-1] == [2, 2, 2]


def test_rolling_sync_keeps_its_order_through_restarts_commits_and_a_bad_canary(
    sandbox, kube, controller, controllers, fleet, http_server, tmp_path
):
    chart, witness = ChartInGit(tmp_path / "ops", rollout=True), Witness()
    witness.watch(kube, "Application")
    for name, client in fleet.items():
        witness.watch(client, "Rollout", cluster=name)

    def gate(request):
        body = request.json()
        if body["event"] == "run":
            witness.note(kube, (body["waveIndex"], body["targets"][0]["newVersions"][0]))
        return Reply()

    url = http_server.route("/gate", gate)
    gates = [
        {"pause": {"duration": "200ms"}},
        {"plugin": {"name": "webhook", "config": {"url": url}}},
    ]
    kube.apply(
        application_set(
            CLUSTERS,
            chart.source(helm={"values": "cluster: {{name}}\n"}),
            {"name": "{{name}}", "namespace": kube.namespace},
            [step("first", gates=gates), step("second", maxUpdate=1)],
            onFailure="Rollback",
        )
    )
    template = yaml.safe_load(examples("analysis.md")[0])
    template["spec"]["metrics"][0]["provider"]["prometheus"]["address"] = sandbox.prometheus
    fleet["west"].apply(template)
    for name in ("east", "west"):
        controllers(sandbox.clusters[name]).start("--controllers=rollout,analysis")
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)

    runs = int(os.environ.get("SLUICE_WAVE_RUNS", "1"))
    dice = random.Random(os.environ.get("SLUICE_WAVE_SEED", "0"))
    for _ in range(runs):
        chart.commit()
        for disturb in dice.sample([controller.restart, controller.restart, chart.commit], 3):
            time.sleep(dice.uniform(0, 3))  # not a wait: it picks the moment
            disturb()
        release(kube, "Healthy", chart.head)

    good = chart.editions[chart.head]
    failure = release(kube, "RolledBack", chart.commit(badIn="west"))["message"]
    assert "wave 2, west: Degraded" in failure and 'Metric "errors"' in failure
    for client in fleet.values():
        rollout = client.wait_for("Rollout", "web", phase="Healthy")
        assert rollout["spec"]["template"]["spec"]["containers"][0]["image"] == f"web:{good}"
    assert http_server.requests[-1].json()["event"] == "abort"

    wait_for(witness.has_caught_up)
    checked = check_waves(witness.history(), chart.editions, WAVES, max_update=[1, 1])
    print(f"{len(chart.editions)} commits; syncs checked in each wave: {dict(checked)}")
    assert checked[1] >= 2 * (runs + 2)
