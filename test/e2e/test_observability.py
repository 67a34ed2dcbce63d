"""Metrics, alerts, logs and probes, and what docs/operating.md says of them."""

import json
import re
import threading
import time
from urllib.error import HTTPError

import pytest

from sluice_sandbox import http_get, run
from story import Shop
from support import CHECKOUT, Reply, rollout, wait_for
from support.releases import CANARIES, release, wait_until_released
from support.rollouts import set_image
from support.unruly import Unruly

ALERTS = CHECKOUT / "controller/deploy/alerts.yml"
MANUAL = (CHECKOUT / "docs/operating.md").read_text()


def checked_families(controller):
    """Returns the names in /metrics, once promtool has passed it."""
    text = http_get(f"{controller.url}/metrics").decode()
    run("promtool", "check", "metrics", stdin=text)
    return set(re.findall(r"^# TYPE (\w+)", text, re.M))


def test_the_alert_rules():
    run("promtool", "check", "rules", "--lint-fatal", ALERTS)
    run("promtool", "test", "rules", CHECKOUT / "test/e2e/alerts_test.yml")
    for alert in re.findall(r"alert: (\w+)", ALERTS.read_text()):
        assert f"`{alert}`" in MANUAL
    for metric in re.findall(r"\b(?:sluice|rollout)_\w+", ALERTS.read_text()):
        assert f"`{metric}`" in MANUAL


def test_the_manual_lists_each_flag(sluice):
    flags = set(re.findall(r"--[a-z-]+", sluice("controller", "--help").stdout)) - {"--help"}
    assert flags == set(re.findall(r"^\| `(--[a-z-]+)`", MANUAL, re.M))


@pytest.mark.apply_role
def test_the_metrics_follow_a_release(sandbox, kube, controller, tmp_path):
    def gauge(family, namespace, name, labels=""):
        place = f'namespace="{kube.namespace}{namespace}",name="{name}"'
        return controller.metrics()[f"{family}{{{place}{labels}}}"]

    plugin = Unruly(tmp_path)
    entry = plugin.entry(errorBackoff="500ms")
    controller.start("--chart-interval=1s", config={"stepPlugins": [entry]})
    shop = Shop(sandbox, kube.namespace, prefix=f"{kube.namespace}-")
    shop.install(plugin.step("crash")["plugin"], plugin.step()["plugin"], on_failure="Halt")
    wait_for(lambda: shop.settled("Healthy", "1.0.0"))
    wait_for(lambda: gauge("sluice_release_info", "", "shop", ',phase="Healthy"'))
    well = ',sync_status="Synced",health_status="Healthy"'
    assert gauge("sluice_application_info", "", "shop-production", well) == 1
    assert gauge("rollout_info_replicas_available", "-production", "shop") == 4

    pushed = time.time()
    shop.push("1.1.0")
    wait_for(lambda: controller.metrics()['sluice_plugin_restarts_total{plugin="acme/unruly"}'])
    assert gauge("sluice_release_wave", "", "shop") == 1
    assert int(pushed) <= gauge("sluice_release_start_time_seconds", "", "shop") <= time.time()
    assert gauge("rollout_info_replicas_updated", "-staging", "shop") == 1
    done = shop.rollout("staging")["status"]["currentStepIndex"]
    assert gauge("sluice_rollout_steps_done", "-staging", "shop") == done > 0

    kube.within(f"{kube.namespace}-staging").patch(
        "Rollout", "shop", {"status": {"abort": True}}, subresource="status"
    )
    aborted = ',strategy="canary",traffic_router="",phase="Abort"'
    wait_for(lambda: gauge("rollout_info", "-staging", "shop", aborted))
    wait_for(lambda: gauge("sluice_release_info", "", "shop", ',phase="Halted"'))

    documented = set(re.findall(r"^\| `([a-z]+_\w+)`", MANUAL, re.M))
    unprovoked = {"sluice_webhooks_total", "sluice_write_failures_total", "analysis_run_info"}
    unprovoked |= {
        "experiment_info",
        "sluice_rollout_traffic_weight",
        "sluice_rollout_traffic_verified",
    }
    assert checked_families(controller) | unprovoked == documented


def test_the_series_level_off_over_200_releases(kube, controller, http_server):
    metric = {"name": "up", "provider": {"web": {"url": http_server.reply("/up", body="1")}}}
    template = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
    kube.apply({**template, "metadata": {"name": "up"}, "spec": {"metrics": [metric]}})
    steps = [
        {"plugin": {"name": "webhook", "config": {"url": http_server.reply("/hook")}}},
        {"analysis": {"templates": [{"templateName": "up"}]}},
    ]
    names = [f"web-{number}" for number in range(25)]
    history = {"revisionHistoryLimit": 1, "analysis": {"successfulRunHistoryLimit": 1}}

    def wait_for_all():
        for name in names:
            wait_until_released(kube, name)

    def count_series():
        """Returns how many are about objects, and how many are not."""
        series = controller.metrics()
        about_objects = sum('namespace="' in each for each in series)
        return about_objects, len(series) - about_objects

    controller.start(*CANARIES)
    for name in names:
        kube.apply(rollout(name, steps=steps, replicas=0, **history))
    wait_for_all()
    counts = []
    for revision in range(2, 10):
        for name in names:
            set_image(kube, f"web:{revision}", name)
        wait_for_all()
        counts.append(count_series())
    print("series after each 25 releases:", counts)

    hooks = [request.json() for request in http_server.requests if request.path == "/hook"]
    assert len({(hook["name"], hook["newRevision"]) for hook in hooks}) == 200
    halfway = counts[3]
    wait_for(lambda: count_series()[0] <= halfway[0])
    assert count_series()[1] - halfway[1] < 10, "only a rare status or event may be new"
    assert "analysis_run_info" in checked_families(controller)

    for name in names:
        kube.delete("Rollout", name)
    wait_for(lambda: count_series()[0] == 0)


def test_json_logs(kube, controller, tmp_path):
    plugin = Unruly(tmp_path)
    words = 'a "quoted"\nline \x1b[31m'
    flags = ("--log-format=json", "--log-level=debug", "--leader-elect")
    controller.start(*CANARIES, *flags, config={"stepPlugins": [plugin.entry("--fault", "banner")]})
    release(kube, plugin.answering("FAILED", message=words))
    wait_for(lambda: "quoted" in controller.log())
    controller.stop()

    lines = [json.loads(line) for line in controller.log().splitlines()]
    assert all({"time", "level", "msg"} <= set(line) for line in lines)
    assert {line["level"] for line in lines} >= {"debug", "info", "warn"}
    assert any("Welcome to" in line["msg"] for line in lines), "what the plugin printed"
    about = [
        line["msg"] for line in lines if line.get("subject") == f"rollout {kube.namespace}/web"
    ]
    assert any('a "quoted"' in message for message in about)


def test_it_is_ready_only_once_its_caches_are_loaded(controller, http_server):
    def probe(path):
        try:
            return 200, http_get(controller.url + path).decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None

    def answer(request):
        if "watch" in request.query:
            ended.wait()
        elif request.path.endswith("/rollouts"):
            listed.wait()
        return Reply(body={"metadata": {"resourceVersion": "1"}, "items": []})

    listed, ended = threading.Event(), threading.Event()
    config = json.loads(controller.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": http_server.route("*", answer)}
    controller.kubeconfig.write_text(json.dumps(config))
    controller.start(*CANARIES, wait=False)
    try:
        wait_for(lambda: probe("/healthz") == (200, "ok\n"))
        assert probe("/readyz") == (503, "the caches are not loaded\n")
        listed.set()
        wait_for(lambda: probe("/readyz") == (200, "ok\n"))
    finally:
        listed.set()
        ended.set()
