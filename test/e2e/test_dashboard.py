"""`sluice dashboard`, in headless Chromium. With SLUICE_SCREENSHOTS=FOLDER it keeps pictures."""

import re
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from support import rollout, wait_for
from support.dashboard import (
    MARKUP,
    PHONE,
    UNREADABLE,
    application_set,
    button,
    contrast,
    expect_enabled,
    order,
    photograph,
    visit,
)
from support.stuck import CAUSES, ten_ways

pytest_plugins = ["support.browser"]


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
    release = visit(page, kube.namespace, "applicationset/shop")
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
    expect(release.locator("button.main")).to_have_text("Promote step 4 of staging")
    expect(button(release, "Promote")).to_have_attribute("aria-disabled", "true")
    assert not UNREADABLE.search(page.locator("body").inner_text())
    photograph(page, "canary")

    http_server.reply("/ticket", 202, {"message": "waiting for OPS-412"})
    orders = []
    page.on("request", lambda request: request.method == "POST" and orders.append(request.url))
    release.locator("button.main").dblclick()
    page.locator("#go").dblclick()
    expect(page.locator(".gates")).to_contain_text("waiting for OPS-412")
    assert kube.get("Rollout", "staging")["status"]["phase"] == "Healthy"
    assert len(orders) == 1

    order(release, "Abort")
    expect(release.locator(".badge")).to_have_text("Halted")
    assert not UNREADABLE.search(page.locator("body").inner_text())
    photograph(page, "halted")
    order(release, "Retry")
    expect(release.locator(".badge")).to_have_text("Progressing")

    page.evaluate("location.hash += '-gone'")
    expect(page.locator("#trouble")).to_contain_text("staging-gone not found")
    expect(inside).to_be_empty()
    expect(release).to_contain_text("shop")


def test_the_timeline_keeps_a_failed_measurement(kube, release, http_server, page):
    web = {"url": http_server.reply("/errors", body='{"rate": 0.37}'), "jsonPath": "{$.rate}"}
    metric = {"name": "errors", "successCondition": "result < 0.05", "provider": {"web": web}}
    release.create(release.analysis(metric))
    release.start("web:2")
    release.wait_until_aborted()
    release.start("web:3")
    release.wait_until_aborted()
    release.promote(full=True)
    heading = visit(page, kube.namespace, "rollout/web")
    releases = page.locator("#timeline .steps > li")
    expect(releases.first).to_contain_text(re.compile("web 3.*succeeded"))
    failed = releases.filter(has_text="release 2")
    expect(failed.locator(".measured")).to_contain_text(re.compile("errors measured 0.37.*< 0.05"))
    photograph(page, "rollout")

    order(heading, "Roll back")
    wait_for(lambda: {p["spec"]["containers"][0]["image"] for p in kube.list("Pod")} == {"web:1"})


@pytest.mark.apply_role
def test_a_bad_night(kube, controller, http_server, tmp_path, dashboard, page):
    """Ten ways of being stuck, among 200 Applications, are explained on the first screen."""
    page.goto("about:blank")
    with ten_ways(kube, controller, http_server, tmp_path):
        dashboard.namespace = None
        dashboard.restart()
        page.goto(dashboard.address)
        rows = page.get_by_role("region", name="Needs attention").get_by_role("link")
        expect(rows).to_have_count(len(CAUSES))
        for way, words in CAUSES.items():
            row = rows.filter(has=page.locator("b", has_text=re.compile(f"^{way}")))
            expect(row.locator(".message")).to_contain_text(words)
            expect(row.locator(".next")).to_be_visible()
            expect(row).to_be_in_viewport(ratio=1)
        photograph(page, "attention")
        assert not UNREADABLE.search(page.locator("body").inner_text())


def test_a_user_is_offered_only_what_their_role_allows(
    sandbox, kube, release, dashboard, tmp_path, page
):
    def allow(*more):
        rules = [{"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["list", "watch"]}]
        kube.apply({**rbac, "kind": "Role", "rules": [*rules, *more]})

    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "viewer"}}
    kube.apply({**rbac, "apiVersion": "v1", "kind": "ServiceAccount"})
    allow()
    subject = {"kind": "ServiceAccount", "name": "viewer", "namespace": kube.namespace}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "viewer"}
    kube.apply({**rbac, "kind": "RoleBinding", "subjects": [subject], "roleRef": role})
    release.create({"pause": {}})
    release.start()
    release.wait_until_paused()

    token = sandbox.cluster.service_account_token(kube.namespace, "viewer")
    dashboard.kubeconfig = sandbox.cluster.write_kubeconfig(tmp_path / "viewer", token)
    dashboard.restart()
    page.goto(dashboard.address)
    heading = visit(page, kube.namespace, "rollout/web")
    promote = button(heading, "Promote step 1")
    expect(promote).to_have_attribute("title", re.compile("you may not patch rollouts"))
    expect_enabled(page)

    allow({"apiGroups": ["argoproj.io"], "resources": ["rollouts"], "verbs": ["patch"]})
    expect_enabled(heading, "Pause", "Restart")
    expect(promote).to_have_attribute("title", re.compile("you may not patch rollouts/status"))
    order(heading, "Pause")


def test_the_place_outlives_a_bookmark_and_a_restart(kube, dashboard, page):
    kube.apply(rollout("one"))
    kube.apply(rollout("two"))
    heading = visit(page, kube.namespace, "rollout/two")
    bookmark = page.url
    assert "token" not in bookmark
    other = page.context.new_page()
    other.goto(bookmark)
    expect(other.locator("#release h2")).to_have_text("two")

    before = dashboard.address
    dashboard.stop()
    expect(page.locator("#trouble")).to_contain_text(re.compile("does not answer.*not live"))
    expect(button(heading, "Pause")).to_be_hidden()
    dashboard.start()
    assert dashboard.address != before
    expect(page.locator("#trouble")).to_contain_text("Open the whole address")

    other.goto(dashboard.address)
    for tab in (other, page):
        expect(tab.locator("#trouble")).to_be_hidden()
        expect(tab).to_have_url(bookmark)
        expect(button(tab, "Pause")).to_be_visible()


def test_a_bookmark_with_an_old_token_logs_no_tab_out(kube, dashboard, page):
    kube.apply(rollout("one"))
    old = dashboard.address
    dashboard.restart()
    page.goto(dashboard.address)
    visit(page, kube.namespace, "rollout/one")
    other = page.context.new_page()
    other.goto(old)
    expect(other.locator("nav a b")).to_have_text(["one"])
    kube.apply(rollout("two"))
    for tab in (other, page):
        expect(tab.locator("nav a b")).to_have_text(["one", "two"])
        assert "token" not in tab.url


def test_a_silent_api_server_makes_the_page_stale(sandbox, kube, release, page):
    release.create(*[{"pause": {}}] * 40)
    release.start()
    promote = button(visit(page, kube.namespace, "rollout/web"), "Promote step 1")
    expect(promote).to_be_visible()
    expect(page.locator("#release .badge")).to_have_text("Paused")
    assert not UNREADABLE.search(page.locator("body").inner_text())
    page.mouse.wheel(0, 5000)
    with sandbox.cluster.api_server_frozen():
        warning = re.compile("not live: .* stood at .*\\d")
        expect(page.locator("#trouble")).to_contain_text(warning, timeout=10_000)
        expect(page.locator("#trouble")).to_be_in_viewport()
        expect(promote).to_be_hidden()
        photograph(page, "stale")
    expect(page.locator("#trouble")).to_be_hidden()
    expect(promote).to_be_visible()


def test_trouble_comes_first_and_the_page_keeps_its_subject(kube, controller, page):
    controller.start()
    kube.apply(rollout("calm"))
    expect(page.locator("#attention")).to_have_text("Nothing needs attention.")
    page.reload()
    expect(page.locator("#release h2")).to_have_text("calm")  # it is the only one
    kube.apply(rollout("wrong", steps=[{"setWeight": 500}]))
    expect(page.locator("nav a b")).to_have_text(["wrong", "calm"])
    expect(page.locator(".counts .badge")).to_have_text(["1 failing", "1 healthy"])
    expect(page.locator("#release h2")).to_have_text("calm")
    page.locator("#filter").fill("revision rollout calm")
    expect(page.locator("nav a b")).to_have_text(["calm"])

    page.goto(page.url.partition("#")[0])
    expect(page.locator(".row")).to_have_text([re.compile("wrong.*setWeight")])
    page.locator(".row").click()
    expect(page.locator("#release h2")).to_have_text("wrong")


def test_the_filter_finds_versions_and_a_sets_applications(kube, waves, page):
    def expect_found(words, *names):
        page.locator("#filter").fill(words)
        expect(page.locator("nav a b")).to_have_text(list(names))

    waves.create({"pause": {}})
    kube.apply(rollout("cart", steps=[{"pause": {}}], image="registry.example/basket:7.7.7"))
    kube.wait_for("Rollout", "cart", phase="Healthy")
    expect_found("7.7.7", "cart")
    expect_found("1.0.0", "web", "web-production", "web-staging")
    expect_found("web-production", "web-production")
    page.locator("nav a").click()
    expect(page.locator("#inside h2")).to_have_text("web-production")
    expect(page.locator("nav a")).to_have_attribute("aria-current", "true")
    expect_found("", "web", "cart")

    waves.start("1.1.0")
    waves.wait_for_gate(0, "Running")
    expect_found("healthy 1.1.0", "web-staging")

    kube.apply(rollout("cart", steps=[{"pause": {}}], image="registry.example/basket:7.8.0"))
    kube.wait_for("Rollout", "cart", phase="Paused")
    page.locator("#home").click()
    for words in ("basket:7.8.0", "7.7.7"):
        expect_found("nothing-has-this")
        expect_found(words, "cart")
        expect(page.locator(".row b")).to_have_text(["cart"])


def test_it_can_be_read_on_a_phone_and_in_both_schemes(kube, waves, page):
    waves.create({"pause": {}})
    waves.start()
    page.set_viewport_size(PHONE)
    visit(page, kube.namespace, "applicationset/web")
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
    visit(page, kube.namespace, "applicationset/shop")
    wait_for(lambda: page.locator(".wave .square").count() == 500, timeout=240)
    expect(page.locator(".wave")).to_have_count(4)
    assert page.locator(".flow").bounding_box()["height"] < 700
    photograph(page, "crowd")


def test_no_other_site_can_read_or_order(kube, dashboard):
    base, _, token = dashboard.address.partition("#token=")
    kube.apply(rollout())
    target = f"namespace={kube.namespace}&object=rollout/web"

    def send(method, path, headers):
        try:
            with urlopen(Request(base + path, method=method, headers=headers)) as response:
                return response.status, response.headers
        except HTTPError as error:
            return error.code, error.headers

    abort = f"api/order?{target}&verb=abort"
    assert send("POST", abort, {"Origin": "https://other.example"})[0] == 403
    assert send("POST", abort, {"X-Sluice-Token": "0" * len(token)})[0] == 403
    assert send("GET", f"api/outline?{target}", {"Host": "other.example"})[0] == 403
    assert send("GET", abort, {"X-Sluice-Token": token})[0] == 405
    code, headers = send("OPTIONS", abort, {"Origin": "https://other.example"})
    assert (code, headers["Access-Control-Allow-Origin"]) == (405, None)
    assert "frame-ancestors 'none'" in send("GET", "", {})[1]["Content-Security-Policy"]
    assert "status" not in kube.get("Rollout", "web")
    wait_for(lambda: send("GET", f"api/outline?{target}", {"X-Sluice-Token": token})[0] == 200)
