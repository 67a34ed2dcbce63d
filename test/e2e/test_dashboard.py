"""`sluice dashboard`, in headless Chromium. With SLUICE_SCREENSHOTS=FOLDER it keeps pictures."""

import os
import re
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from support import SLUICE, require, rollout, wait_for
from support.applications import IN_CLUSTER
from support.controller import check_for_sanitizer_report

MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"
expect.set_options(timeout=90_000)


@pytest.fixture
def address(sandbox, namespace):
    """The dashboard's address, token included."""
    where = ("--kubeconfig", sandbox.cluster.kubeconfig, "-n", namespace)
    command = [SLUICE, "dashboard", "--port", "0", *where]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    yield process.stdout.readline().split()[-1]
    process.terminate()
    check_for_sanitizer_report(process.communicate()[1])
    assert process.returncode == 0


@pytest.fixture
def page(address):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=quiet)
        opened = browser.new_page(viewport={"width": 1400, "height": 860})
        opened.set_default_timeout(90_000)
        errors, requested = [], []
        opened.on("pageerror", lambda error: errors.append(error.message))
        opened.on("request", lambda request: requested.append(request.url))
        opened.on("dialog", lambda dialog: dialog.accept())
        opened.goto(address)
        yield opened
        browser.close()
    assert not errors
    assert all(url.startswith(address.partition("#")[0]) for url in requested)


def photograph(page, name):
    if folder := os.environ.get("SLUICE_SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder) / f"{name}-{scheme}.png")


def application_set(namespace, chart, waves, gates=()):
    def step(wave):
        return {"matchExpressions": [{"key": "wave", "operator": "In", "values": [wave]}]}

    steps = [step(wave) for wave in waves]
    steps[0]["gates"] = list(gates)
    elements = [{"name": name, "wave": wave} for wave, names in waves.items() for name in names]
    follows = {"argocd-image-updater.argoproj.io/chart-version": "~1"}
    source = {"repoURL": chart, "path": ".", "targetRevision": "1.0.0"}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "shop", "annotations": follows},
        "spec": {
            "generators": [{"list": {"elements": elements}}],
            "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
            "template": {
                "metadata": {"name": "{{name}}", "labels": {"wave": "{{wave}}"}},
                "spec": {
                    "project": "default",
                    "source": source,
                    "destination": {"server": IN_CLUSTER, "namespace": namespace},
                },
            },
        },
    }


@pytest.mark.apply_role
def test_release(sandbox, kube, controller, charts, http_server, page):
    def step(path):
        config = {"url": http_server.url + path, "interval": "1s"}
        return {"plugin": {"name": "webhook", "config": config}}

    query = (
        "scalar(max(rate(http_requests_total[5s])) / 1e5 * (2 + sin(vector(time()))) or vector(0))"
    )
    metric = {
        "name": "error-rate",
        "count": 6,
        "interval": "1s",
        "successCondition": "result < 0.05",
        "provider": {"prometheus": {"address": sandbox.prometheus, "query": query}},
    }
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
    kube.apply({**head, "metadata": {"name": "errors"}, "spec": {"metrics": [metric]}})
    analysis = {"analysis": {"templates": [{"templateName": "errors"}]}}
    steps = [{"setWeight": 25}, step("/smoke"), analysis, {"pause": {}}, {"setWeight": 60}]
    canary = rollout(
        "{{ .Release.Name }}", steps=steps, image="shop:{{ .Chart.Version }}", replicas=4
    )
    chart = charts.push("shop", "1.0.0", {"rollout.yaml": canary})
    http_server.reply("/smoke", 202, {"message": MARKUP})

    waves = {"staging": ["staging"], "production": ["prod-eu", "prod-us"]}
    gates = [{"pause": {"duration": "1s"}}, step("/ticket")]
    controller.start("--chart-interval", "1s")
    kube.apply(application_set(kube.namespace, chart, waves, gates))
    release = page.locator("#release > header")
    expect(page.locator(".wave .card.good")).to_have_count(3)
    expect(release.locator(".badge")).to_have_text("Healthy")

    charts.push("shop", "1.1.0", {"rollout.yaml": canary})
    expect(page.locator(".version")).to_have_text("1.1.0")
    page.locator(".card", has_text="staging").click()
    inside = page.locator("#inside")
    plugin = inside.locator(".steps > li", has_text="plugin webhook")
    expect(plugin).to_contain_text(MARKUP)
    expect(plugin).to_contain_text(re.compile(r"Running\d+ runs"))
    assert page.locator("main img").count() == 0
    assert page.title() == "Sluice"

    http_server.reply("/smoke", 200, {"message": "42 smoke tests passed"})
    expect(inside.locator(".chart circle.good")).to_have_count(6)
    expect(inside.locator(".steps > li.held")).to_contain_text("pause")
    photograph(page, "canary")

    http_server.reply("/ticket", 202, {"message": "waiting for OPS-412"})
    orders = []
    page.on("request", lambda request: request.method == "POST" and orders.append(request.url))
    inside.get_by_role("button", name="promote").dblclick()
    expect(page.locator(".gates")).to_contain_text("waiting for OPS-412")
    assert kube.get("Rollout", "staging")["status"]["phase"] == "Healthy"
    assert len(orders) == 1

    release.get_by_role("button", name="abort").click()
    expect(release.locator(".badge")).to_have_text("Halted")
    photograph(page, "halted")
    release.get_by_role("button", name="retry").click()
    expect(release.locator(".badge")).to_have_text("Progressing")
    recorded = [event["message"] for event in kube.list("Event") if event["reason"] == "Ordered"]
    assert [message.split()[2] for message in recorded] == ["aborted", "retried"]

    page.evaluate("location.hash += '-gone'")
    expect(page.locator("#trouble")).to_contain_text("staging-gone not found")
    expect(inside).to_be_empty()
    expect(release).to_contain_text("shop")


def test_an_old_dialog_promotes_nothing_else(release, sluice, page):
    release.create({"pause": {}}, {"pause": {"duration": "1h"}})
    release.start()
    release.wait_until_paused()

    def another_person_is_quicker(route):
        sluice("promote", "rollout/web")
        wait_for(lambda: release.status["currentStepIndex"] == 1)
        route.continue_()

    page.route("**/api/order*", another_person_is_quicker, times=1)
    page.get_by_role("button", name="promote step 1").click()
    expect(page.locator("#trouble")).to_contain_text("promoted: the release is at step 2/2")
    assert release.status["phase"] == "Paused"

    sluice("pause", "rollout/web")
    page.get_by_role("button", name="resume").click()
    page.get_by_role("button", name="promote step 2").click()
    release.wait_until_healthy()


def test_a_silent_api_server_makes_the_page_stale(sandbox, release, page):
    release.create(*[{"pause": {}}] * 40)
    release.start()
    promote = page.get_by_role("button", name="promote step 1")
    expect(promote).to_be_visible()
    expect(page.locator("#release > header")).to_contain_text("paused at a canary step")
    page.mouse.wheel(0, 5000)
    with sandbox.cluster.api_server_frozen():
        expect(page.locator("#trouble")).to_contain_text(re.compile("not live: .* stood at .*\\d"))
        expect(page.locator("#trouble")).to_be_in_viewport()
        expect(promote).to_be_hidden()
        photograph(page, "stale")
    expect(page.locator("#trouble")).to_be_hidden()
    expect(promote).to_be_visible()


def test_the_list_has_trouble_first_and_the_page_keeps_its_subject(kube, controller, page):
    controller.start()
    kube.apply(rollout("calm"))
    expect(page.locator("#release h2")).to_have_text("calm")
    kube.apply(rollout("wrong", steps=[{"setWeight": 500}]))
    expect(page.locator("nav a b")).to_have_text(["wrong", "calm"])
    expect(page.locator(".counts .badge")).to_have_text(["1 failing", "1 healthy"])
    expect(page.locator("#release h2")).to_have_text("calm")
    page.locator("#filter").fill("revision rollout calm")
    expect(page.locator("nav a b")).to_have_text(["calm"])

    page.goto(page.url.partition("#")[0])
    expect(page.locator("#release h2")).to_have_text("wrong")


def contrast(badge):
    """WCAG's ratio of its text to its tint on the page."""
    return badge.evaluate("""(badge) => {
        const canvas = document.createElement("canvas").getContext("2d");
        const luminance = (...layers) => {
            for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
                .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const own = getComputedStyle(badge), page = getComputedStyle(document.body);
        const ratio = luminance(page.backgroundColor, own.backgroundColor) / luminance(own.color);
        return Math.max(ratio, 1 / ratio);
    }""")


def test_it_can_be_read_on_a_phone_and_in_both_schemes(waves, page):
    waves.create({"pause": {}})
    waves.start()
    page.set_viewport_size({"width": 390, "height": 844})
    expect(page.get_by_role("button", name="promote wave 1, gate 1")).to_be_in_viewport(ratio=1)
    assert page.locator(".flow").evaluate("(flow) => flow.scrollWidth <= flow.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    photograph(page, "phone")

    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<b id=sample>sample</b>')")
    sample = page.locator("#sample")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for tone in ("good", "bad", "held", "busy", "idle"):
            sample.evaluate("(badge, tone) => (badge.className = `badge ${tone}`)", tone)
            assert contrast(sample) >= 4.5, (scheme, tone)


def test_500_apps(kube, controller, charts, page):
    waves = {f"w{w}": [f"shop-{w}-{n:03}" for n in range(125)] for w in range(4)}
    chart = charts.push("shop", "1.0.0", {})
    controller.start("--controllers", "appset")
    kube.apply(application_set(kube.namespace, chart, waves))
    wait_for(lambda: page.locator(".wave .square").count() == 500, timeout=240)
    expect(page.locator(".wave")).to_have_count(4)
    assert page.locator(".flow").bounding_box()["height"] < 700
    photograph(page, "crowd")


def test_no_other_site_can_read_or_order(kube, address):
    base, _, token = address.partition("#token=")
    kube.apply(rollout())
    target = f"namespace={kube.namespace}&object=rollout/web"

    def send(method, path, headers):
        try:
            with urlopen(Request(base + path, method=method, headers=headers)) as response:
                return response.status, response.headers
        except HTTPError as error:
            return error.code, error.headers

    order = f"api/order?{target}&verb=abort"
    assert send("POST", order, {"Origin": "https://other.example"})[0] == 403
    assert send("POST", order, {"X-Sluice-Token": "0" * len(token)})[0] == 403
    assert send("GET", f"api/outline?{target}", {"Host": "other.example"})[0] == 403
    assert send("GET", order, {"X-Sluice-Token": token})[0] == 405
    code, headers = send("OPTIONS", order, {"Origin": "https://other.example"})
    assert (code, headers["Access-Control-Allow-Origin"]) == (405, None)
    assert "frame-ancestors 'none'" in send("GET", "", {})[1]["Content-Security-Policy"]
    assert "status" not in kube.get("Rollout", "web")
    wait_for(lambda: send("GET", f"api/outline?{target}", {"X-Sluice-Token": token})[0] == 200)
