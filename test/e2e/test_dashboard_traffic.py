"""What people are shown and told of routed canaries, blue-green releases and Experiments."""

import json

import pytest
from playwright.sync_api import expect

from sluice_sandbox.testing.routes import service
from support import rollout, wait_for
from support.dashboard import PHONE, application_set, ask, confirm, order, photograph, visit
from support.experiments import analysis, current, step, web_metric

pytest_plugins = ["support.browser"]

QUICK = {"trafficSwitchDelay": "0s", "trafficDrainDelay": "1s"}


def shown(sluice, kind):
    tree = json.loads(sluice("status", "rollout/web", "-o", "json").stdout)
    return [node for node in tree["children"] if node["kind"] == kind]


def test_a_routed_canary_with_an_experiment(
    kube, controller, release, sluice, traffic, page, http_server
):
    controller.start(config=QUICK)
    canary = traffic.canary()
    canary["trafficRouting"]["managedRoutes"] = [{"name": "testers"}]
    match = [{"headerName": "x-tester", "headerValue": {"exact": "yes"}}]
    metric = web_metric(http_server.reply("/errors", 200, "0.02"), interval="1s")
    release.create(
        {"setCanaryScale": {"replicas": 1}},
        {"setHeaderRoute": {"name": "testers", "match": match}},
        {"setWeight": 20},
        step({"weight": 10}, {"weight": 10}, duration="1h", analyses=[analysis(kube, metric)]),
        {"pause": {}},
        canary={**canary, "scaleDownDelaySeconds": 600},
    )
    release.start()
    name = current(kube)
    heading = visit(page, kube.namespace, "rollout/web")
    split = page.get_by_role("region", name="Traffic")
    expect(split.get_by_role("img").first).to_have_attribute(
        "aria-label", "stable 60%, canary 20%, experiment baseline 10%, experiment canary 10%"
    )
    expect(split).to_contain_text("requests whose x-tester is yes")
    expect(heading).to_contain_text("step 4 of 5, 20% of the traffic")
    expect(page.locator("#inside circle").nth(3)).to_be_attached()
    photograph(page, "routed")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    labels = f'namespace="{kube.namespace}",name="web"'
    series = controller.metrics()
    assert series[f'sluice_rollout_traffic_weight{{{labels},destination="experiment"}}'] == 20
    assert series[f"sluice_rollout_traffic_verified{{{labels}}}"] == 1
    assert any('traffic_router="argoproj-labs/gatewayAPI"' in each for each in series)

    page.get_by_role("link", name=name).click()
    expect(heading.locator("h2")).to_have_text(name)
    expect(page.locator("#inside")).to_contain_text("baseline")
    photograph(page, "experiment")
    order(heading, "Abort", "too slow")
    release.wait_for_message("too slow")

    release.promote(full=True)
    release.wait_until_healthy()
    old = wait_for(lambda: [each for each in shown(sluice, "ReplicaSet") if "scaleDownAt" in each])
    assert old[0]["message"] == f"keeps its pods until {old[0]['scaleDownAt']}"
    assert [route["phase"] for route in shown(sluice, "Traffic")[0]["children"]] == ["Off"]


def test_a_route_that_is_missing_is_said_with_what_to_do(
    kube, controller, release, sluice, traffic, page
):
    controller.start(config=QUICK)
    release.create({"pause": {}}, {"setWeight": 50}, {"pause": {}}, canary=traffic.canary())
    release.start()
    release.wait_until_paused()
    kube.delete("HTTPRoute", "web")
    release.promote()
    release.wait_for_message("HTTPRoute")
    visit(page, kube.namespace, "rollout/web")
    expect(page.get_by_role("region", name="Traffic")).to_contain_text("Shifting")
    photograph(page, "unrouted")
    text = sluice("status", "rollout/web").stdout
    assert "sluice abort rollout/web" in text


def test_a_blue_green_release(kube, controller, release, sluice, traffic, page, http_server):
    receiver = {
        "name": "ops",
        "url": http_server.reply("/notices"),
        "kinds": ["Rollout"],
        "phases": ["Waiting"],
    }
    controller.start(config={**QUICK, "notifications": [receiver]})
    good = kube.analysis(web_metric(http_server.reply("/before", 200, "0")))
    bad = kube.analysis(web_metric(http_server.reply("/after", 200, "7")))
    strategy = {
        **traffic.blue_green(),
        "autoPromotionEnabled": False,
        "prePromotionAnalysis": good["analysis"],
        "postPromotionAnalysis": bad["analysis"],
    }
    release.create(blue_green=strategy)
    release.start()
    release.wait_until_paused()

    command = f"sluice promote rollout/web -n {kube.namespace} --step 1"
    text = sluice("status", "rollout/web").stdout
    assert "paused before its blue-green promotion, waiting for a person" in text
    assert command in text
    (notice,) = wait_for(lambda: [each for each in http_server.requests if each.path == "/notices"])
    assert notice.json()["command"] == command
    assert [each["phase"] for each in shown(sluice, "Stage")] == ["Successful", "Paused", "Pending"]

    heading = visit(page, kube.namespace, "rollout/web")
    expect(page.locator(".service b")).to_have_text(["web:1", "web:2"])
    expect(heading.locator("button.main")).to_have_text("Promote")
    photograph(page, "blue-green")
    dialog = ask(heading, "Promote")
    expect(dialog).to_contain_text("The active Service moves to the new pods")
    confirm(dialog)

    release.wait_until_aborted()
    expect(page.locator("#timeline .measured")).to_contain_text("errors")
    photograph(page, "blue-green-failed")
    failed = json.loads(sluice("history", "rollout/web", "-o", "json").stdout)[0]
    assert failed["measurement"]["value"] == "7"
    assert "post-promotion analysis" in failed["cause"]


@pytest.mark.apply_role
def test_a_set_and_its_application_explain_a_blue_green_pause(
    kube, controller, charts, sluice, page
):
    strategy = {"activeService": "live", "autoPromotionEnabled": False}
    templates = {
        "rollout.yaml": rollout(image="web:{{ .Chart.Version }}", blue_green=strategy),
        "service.yaml": service("live", "web"),
    }
    controller.start("--chart-interval=1s")
    kube.apply(
        application_set(kube.namespace, charts.push("web", "1.0.0", templates), {"all": ["eu"]})
    )
    sluice("status", "applicationset/shop", "--wait", "--for-version", "1.0.0")
    charts.push("web", "1.1.0", templates)

    def explains(target):
        text = "\n".join(sluice("status", target).stdout.splitlines()[:3])
        assert "paused before its blue-green promotion, waiting for a person" in text
        return f"sluice promote rollout/web -n {kube.namespace} --step 1" in text

    wait_for(lambda: explains("applicationset/shop") and explains("application/eu"))
    order(visit(page, kube.namespace, "applicationset/shop"), "Promote web")
    sluice("status", "applicationset/shop", "--wait", "--for-version", "1.1.0")
