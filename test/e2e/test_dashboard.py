"""`sluice dashboard`, in headless Chromium. With SLUICE_SCREENSHOTS=FOLDER it keeps pictures."""

import re
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from support import require, rollout, wait_for
from support.applications import (
    IN_CLUSTER,
    Manifests,
    application,
    config_map,
    deployment,
    refresh,
    set_version,
    settled,
)
from support.dashboard import (
    DESKTOP,
    PHONE,
    Dashboard,
    ask,
    button,
    confirm,
    contrast,
    expect_enabled,
    order,
    photograph,
    visit,
)
from support.registries import TEMPLATES, forward, refusal
from support.stuck import CAUSES, ten_ways

MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"
UNREADABLE = re.compile(r"`|CanaryPauseStep|\d\.\d{3}[Zs]")
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=require("chromium"), args=quiet)
        yield launched
        launched.close()


@pytest.fixture
def dashboard(sandbox, namespace):
    running = Dashboard(sandbox.cluster.kubeconfig, namespace)
    yield running
    running.stop()


@pytest.fixture
def page(browser, dashboard):
    context = browser.new_context(viewport=DESKTOP)
    context.set_default_timeout(90_000)
    errors, requested = [], []
    context.on("weberror", lambda error: errors.append(error.error.message))
    context.on("request", lambda request: requested.append(request.url))
    opened = context.new_page()
    opened.goto(dashboard.address)
    expect(opened.locator("#attention, #release").filter(has_text=re.compile("."))).to_be_visible()
    yield opened
    context.close()
    assert not errors
    assert all(url.startswith(dashboard.base) for url in requested)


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


def test_an_old_dialog_acts_on_nothing_else(kube, release, sluice, page):
    release.create({"pause": {}}, {"pause": {"duration": "1h"}}, *[{"pause": {}}] * 30)
    release.start()
    heading = visit(page, kube.namespace, "rollout/web")
    dialog = ask(heading, "Promote step 1")
    sluice("promote", "rollout/web")
    expect(button(heading, "Promote step 2")).to_be_attached()
    notice = confirm(dialog)
    expect(notice).to_contain_text("promoted: the release is at step 2/32")
    assert release.status["currentStepIndex"] == 1
    expect(heading.locator("button.main")).to_have_count(0)  # a timed pause waits for nobody

    page.mouse.wheel(0, 5000)
    expect(heading).not_to_be_in_viewport()
    expect(notice).to_be_in_viewport(ratio=1)

    for label, image in [("Abort", "web:3"), ("Promote fully", "web:4")]:
        dialog = ask(heading, label)
        release.start(image)
        expect(heading).to_contain_text(f"revision {image[-1]}")
        expect(confirm(dialog)).to_contain_text("its release has changed since the page showed it")
        assert not {"abort", "promoteFull"} & release.status.keys()


def test_a_rollout_has_each_command_while_it_would_work(kube, controller, release, page):
    release.create({"setWeight": 50}, {"pause": {}}, {"pause": {}})
    heading = visit(page, kube.namespace, "rollout/web")
    expect_enabled(heading, "Pause", "Restart")
    button(heading, "Abort").click(force=True)
    expect(page.locator("#notice")).to_contain_text("there is no release to abort")

    kube.patch("Rollout", "web", {"spec": {"progressDeadlineSeconds": 1}})
    release.start(pod={"ready": "false"})
    release.wait_for_message("ProgressDeadlineExceeded")
    expect(heading.locator(".badge")).to_have_text("Degraded")
    expect(button(heading, "Retry")).to_have_attribute("title", re.compile("neither aborted"))

    controller.stop()
    order(heading, "Abort")
    expect(heading.get_by_role("status")).to_contain_text("Pending: an abort")
    controller.start()
    release.wait_until_aborted()
    expect(heading.locator("button.main")).to_have_text("Retry")
    expect(heading.get_by_role("status")).to_have_count(0)

    kube.patch("Rollout", "web", {"spec": {"progressDeadlineSeconds": 600}})
    release.start("web:3")
    expect(heading.locator("button.main")).to_have_text("Promote step 2")
    order(heading, "Pause")
    expect(button(heading, "Pause")).to_have_attribute("aria-disabled", "true")
    order(heading, "Resume")
    expect(heading.locator("button.main")).to_have_text("Promote step 2")
    order(heading, "Promote fully")
    release.wait_until_healthy()
    expect(heading.locator(".badge")).to_have_text("Healthy")

    before = {pod["metadata"]["name"] for pod in kube.list("Pod")}
    order(heading, "Restart")
    wait_for(lambda: not before & {pod["metadata"]["name"] for pod in kube.list("Pod")})


@pytest.mark.apply_role
def test_a_set_is_aborted_while_its_registry_is_down(
    sandbox, kube, controller, charts, http_server, page
):
    http_server.route("*", lambda request: forward(sandbox.registry, request))
    front = http_server.url.removeprefix("http://")
    chart = charts.push("shop", "1.0.0", TEMPLATES).replace(sandbox.registry, front)
    controller.start("--chart-interval", "1s")
    kube.apply(application_set(kube.namespace, chart, {"a": ["a"], "b": ["b"]}, [{"pause": {}}]))
    heading = visit(page, kube.namespace, "applicationset/shop")
    expect(heading.locator(".badge")).to_have_text("Healthy")
    charts.push("shop", "1.1.0", TEMPLATES)
    expect(heading.locator("button.main")).to_have_text("Promote wave 1, gate 1")

    http_server.route("*", lambda request: refusal(503, "down for maintenance"))
    expect(page.locator(".source")).to_contain_text("503")
    controller.stop()
    order(heading, "Abort")
    expect(heading.get_by_role("status")).to_contain_text("Pending: an abort")
    expect(button(heading, "Abort")).to_have_attribute("aria-disabled", "true")
    controller.start("--chart-interval", "1s")
    wait_for(lambda: kube.get("ApplicationSet", "shop")["status"]["release"]["phase"] == "Halted")


@pytest.mark.apply_role
def test_a_stuck_rollback_can_be_given_up(kube, controller, charts, page):
    def push(version):
        return charts.push(
            "shop", version, {"web.yaml": deployment("{{ .Release.Name }}", f"web:{version}")}
        )

    made = application_set(kube.namespace, push("1.0.0"), {"a": ["a"], "b": ["b"]}, [{"pause": {}}])
    made["spec"]["strategy"]["onFailure"] = "Rollback"
    controller.start("--chart-interval", "1s")
    kube.apply(made)
    heading = visit(page, kube.namespace, "applicationset/shop")
    expect(heading.locator(".badge")).to_have_text("Healthy")
    push("1.1.0")
    expect(heading.locator("button.main")).to_have_text("Promote wave 1, gate 1")

    kube.patch("Deployment", "a", {"spec": {"paused": True}})
    order(heading, "Abort")
    expect(heading.locator(".badge")).to_have_text("Rolling back")
    dialog = ask(heading, "Give up the rollback")
    expect(dialog).to_contain_text("keep the version that was being left")
    confirm(dialog)
    expect(heading.locator(".badge")).to_have_text("Halted")


@pytest.mark.apply_role
def test_an_application_is_synced(kube, controller, tmp_path, page):
    repo = Manifests(tmp_path)
    first = repo.publish(config_map("kept"), config_map("dropped"))
    controller.start()
    kube.apply(
        application("web", kube.namespace, repo.source(targetRevision=first), automated=None)
    )
    heading = visit(page, kube.namespace, "application/web")
    expect(heading.locator("button.main")).to_have_text("Sync")
    expect_enabled(heading, "Sync")
    order(heading, "Sync")
    settled(kube, "web", first)

    second = repo.publish(config_map("kept", {"colour": MARKUP}))
    kube.patch("Application", "web", {"spec": {"source": {"targetRevision": second}}})
    expect(heading.locator(".badge")).to_have_text("Out of sync")
    heading.get_by_role("link", name="Diff").click()
    expect(page.locator("#changes ins")).to_contain_text([MARKUP])
    assert page.locator("main img").count() == 0
    controller.stop()
    dialog = ask(heading, "Sync")
    dialog.get_by_label("Also delete").check()
    confirm(dialog)
    expect(heading.get_by_role("status")).to_contain_text("Pending: a sync")
    controller.start()
    settled(kube, "web", second)
    assert not kube.find("ConfigMap", "dropped")

    expect(page.locator("#changes")).to_have_text("Nothing would change.")
    order(heading, "Roll back")
    kube.wait_for("ConfigMap", "dropped", lambda _: True)
    newest = page.locator("#timeline .steps > li").first
    expect(newest).to_contain_text(re.compile("succeeded.*a rollback"))
    order(heading, "Retry")
    expect(button(heading, "Retry")).to_have_attribute("aria-disabled", "true")


def test_a_sync_that_goes_past_a_sets_waves_says_so(kube, waves, page):
    def expect_warning():
        expect(heading.locator(".badge")).to_have_text("Out of sync")
        expect(heading.locator("button.main")).to_have_count(0)
        dialog = ask(heading, "Sync past the waves")
        expect(dialog).to_contain_text(
            re.compile("set web decides.*past its waves and gates.*1.1.0")
        )
        photograph(page, "past-the-waves")
        button(dialog, "Cancel").click()

    waves.create({"pause": {}})
    waves.start("1.1.0")
    waves.wait_for_gate(0, "Running")
    heading = visit(page, kube.namespace, "application/web-production")
    expect_warning()

    waves.abort()
    waves.wait_until_halted()
    page.reload()
    expect_warning()


def test_a_sync_that_a_set_waits_for_is_the_main_button(kube, waves, page):
    waves.create({"pause": {}})
    strategy = kube.get("ApplicationSet", "web")["spec"]["strategy"]
    strategy["rollingSync"]["steps"][1]["maxUpdate"] = 0
    kube.patch("ApplicationSet", "web", {"spec": {"strategy": strategy}})
    waves.start("1.1.0")
    waves.wait_for_gate(0, "Running")
    heading = visit(page, kube.namespace, "application/web-production")
    expect(button(heading, "Sync past the waves")).to_be_visible()
    waves.promote()
    expect(heading.locator("button.main")).to_have_text("Sync")
    order(heading, "Sync")
    waves.wait_until_healthy()

    kube.patch("ConfigMap", "web-production", {"data": {"version": "drifted"}})
    expect(heading.locator(".badge")).to_have_text("Out of sync")
    expect(heading.locator("button.main")).to_have_text("Sync")


@pytest.mark.apply_role
def test_a_sync_applies_the_commit_that_was_shown(kube, controller, tmp_path, page):
    repo = Manifests(tmp_path)
    shown = repo.publish(config_map("web", {"colour": "shown"}))
    kube.apply(application("web", kube.namespace, repo.source(), automated=None))
    controller.start()
    heading = visit(page, kube.namespace, "application/web")
    expect(heading.locator("button.main")).to_have_text("Sync")
    dialog = ask(heading, "Sync")
    question = dialog.inner_text()
    repo.publish(config_map("web", {"colour": "unseen"}))
    expect(confirm(dialog)).to_contain_text("ordered")
    settled(kube, "web", sync=None)
    assert kube.get("ConfigMap", "web")["data"] == {"colour": "shown"}
    assert f"Version {shown[:8]} is applied" in question

    refresh(kube, "web")
    expect(heading.locator(".badge")).to_have_text("Out of sync")
    dialog = ask(heading, "Sync")
    repo.publish(config_map("web", {"colour": "newer"}))
    refresh(kube, "web")
    expect(confirm(dialog)).to_contain_text("its release has changed since the page showed it")

    controller.stop()
    set_version(kube, shown)
    expect(button(heading, "Sync")).to_have_attribute("title", re.compile("has yet to compare"))
    expect(button(heading, "Sync")).to_have_attribute("aria-disabled", "true")


@pytest.mark.apply_role
@pytest.mark.parametrize("second", ["none", "commit", "branch"])
def test_the_diff_is_of_what_sync_applies(kube, controller, tmp_path, page, second):
    other = Manifests(tmp_path)
    other.folder = other.folder.rename(tmp_path / "other")
    repo = Manifests(tmp_path)
    repo.publish(config_map("web", {"colour": "shown"}))
    commit = other.publish(config_map("other"))
    sources = {
        "none": repo.source(),
        "commit": [other.source(targetRevision=commit), repo.source()],
        "branch": [other.source(), repo.source()],
    }
    kube.apply(application("web", kube.namespace, sources[second], automated=None))
    controller.start()
    heading = visit(page, kube.namespace, "application/web")
    expect(heading.locator("button.main")).to_have_text("Sync")
    repo.publish(config_map("web", {"colour": "unseen"}))
    heading.get_by_role("link", name="Diff").click()
    changes = page.locator("#changes")
    expect(changes).to_contain_text("colour")
    text = changes.inner_text()
    assert ("may be ahead of what Sync applies" if second == "branch" else "shown") in text
    order(heading, "Sync")
    assert kube.wait_for("ConfigMap", "web", lambda _: True)["data"] == {"colour": "shown"}


@pytest.mark.apply_role
def test_a_dialog_says_that_the_policy_prunes(kube, controller, tmp_path, page):
    def expect_pruning(label):
        dialog = ask(heading, label)
        expect(dialog).to_contain_text(re.compile("lacks are deleted.*automated.prune"))
        expect(dialog.get_by_label("Also delete")).to_be_hidden()
        return dialog

    repo = Manifests(tmp_path)
    first, second = repo.publish(config_map("old")), repo.publish(config_map("new"))
    kube.apply(application("web", kube.namespace, repo.source(targetRevision=first)))
    controller.start()
    settled(kube, "web", first)
    set_version(kube, second)
    settled(kube, "web", second)
    heading = visit(page, kube.namespace, "application/web")
    dialog = expect_pruning("Roll back")
    photograph(page, "prunes")
    confirm(dialog)
    expect(heading.locator(".badge")).to_have_text("Rolled back")
    assert not kube.find("ConfigMap", "new")
    dialog = expect_pruning("Retry")
    expect(dialog).to_contain_text(f"Version {second[:8]} is applied")
    confirm(dialog)
    settled(kube, "web", second)
    assert not kube.find("ConfigMap", "old")

    def set_prune(prune):
        kube.patch("Application", "web", {"spec": {"syncPolicy": {"automated": {"prune": prune}}}})

    set_prune(False)
    page.reload()
    dialog = ask(heading, "Roll back")
    expect(dialog.get_by_label("Also delete")).to_be_visible()
    expect(dialog).not_to_contain_text("automated.prune")
    set_prune(True)
    expect(confirm(dialog)).to_contain_text("has changed since the page showed it")


def test_a_sets_dialog_says_that_its_applications_prune(kube, waves, page):
    waves.create()
    policy = {"syncPolicy": {"automated": {"prune": True}}}
    kube.patch("ApplicationSet", "web", {"spec": {"template": {"spec": policy}}})
    waves.start("1.1.0")
    waves.wait_until_healthy()
    heading = visit(page, kube.namespace, "applicationset/web")
    for label, phase in [("Roll back", "Rolled back"), ("Retry", "Healthy")]:
        dialog = ask(heading, label)
        expect(dialog).to_contain_text(re.compile("lacks are deleted.*automated.prune"))
        confirm(dialog)
        expect(heading.locator(".badge")).to_have_text(phase)


@pytest.mark.apply_role
def test_a_diff_is_renewed_when_a_sync_ends(kube, controller, tmp_path, page):
    repo = Manifests(tmp_path)
    repo.publish(deployment("first", pod={"ready": "false"}, sync_wave=-1), config_map("second"))
    kube.apply(application("web", kube.namespace, repo.source()))
    controller.start()
    [pod] = wait_for(lambda: kube.list("Pod"))
    heading = visit(page, kube.namespace, "application/web")
    expect(heading.locator(".badge")).to_have_text("Syncing")
    heading.get_by_role("link", name="Diff").click()
    expect(page.locator("#changes")).to_contain_text("second")
    ready = {"metadata": {"annotations": {"sandbox.sluice.dev/ready": "true"}}}
    kube.patch("Pod", pod["metadata"]["name"], ready)
    expect(page.locator("#changes")).to_have_text("Nothing would change.")


def test_a_rollout_has_a_diff(kube, release, page):
    release.create({"pause": {}})
    release.start("web:2")
    release.wait_until_paused()
    heading = visit(page, kube.namespace, "rollout/web")
    changes = page.locator("#changes")
    heading.get_by_role("link", name="Diff").click()
    expect(changes.locator("del, ins")).to_have_text(["web:1", "web:2"])
    order(heading, "Promote step 1")
    expect(changes).to_have_text("Nothing would change.")

    page.get_by_label("Version", exact=True).fill("1")
    button(page, "Compare").click()
    expect(changes.locator("del, ins")).to_have_text(["web:2", "web:1"])
    heading.get_by_role("link", name="Hide diff").click()
    expect(changes).to_be_hidden()


def test_a_gates_diff_can_be_hidden_until_the_next_gate(kube, waves, page):
    waves.create({"pause": {}}, {"pause": {}})
    waves.start("1.1.0")
    heading = visit(page, kube.namespace, "applicationset/web")
    changes = page.locator("#changes")
    for _ in range(2):
        expect(changes).to_be_visible()
        heading.get_by_role("link", name="Hide diff").click()
        expect(changes).to_be_hidden()
        heading.get_by_role("link", name="Diff", exact=True).click()
    heading.get_by_role("link", name="Hide diff").click()
    page.locator(".card", has_text="web-staging").click()
    expect(page.locator("#inside h2")).to_have_text("web-staging")
    expect(changes).to_be_hidden()
    order(heading, "Promote wave 1, gate 1")
    expect(page.locator("#compared")).to_contain_text("after wave 1, gate 2")
    expect(changes).to_be_visible()


def test_a_gate_shows_its_diff_and_a_finished_release_is_taken_back(kube, controller, waves, page):
    waves.create({"pause": {}})
    heading = visit(page, kube.namespace, "applicationset/web")
    changes, releases = page.locator("#changes"), page.locator("#timeline .steps > li")
    expect(changes).to_be_hidden()
    waves.start("1.1.0")
    expect(changes).to_contain_text(re.compile("In web-production.*data.version.*1.0.0.*1.1.0"))
    expect(changes).not_to_contain_text("web-staging")
    for beside in (changes, button(heading, "Promote wave 1, gate 1")):
        expect(beside).to_be_in_viewport(ratio=1)
    photograph(page, "gate")
    order(heading, "Promote wave 1, gate 1", MARKUP)
    waves.wait_until_healthy()
    expect(changes).to_be_hidden()
    expect(releases.first).to_contain_text(f"promote --wave 1 --gate 1 {MARKUP}")
    assert page.locator("main img").count() == 0

    dialog = ask(heading, "Roll back")
    expect(dialog).to_contain_text("will run web 1.0.0")
    waves.start("1.2.0")
    waves.wait_for_gate(0, "Running")
    expect(confirm(dialog)).to_contain_text("its release has changed since the page showed it")
    order(heading, "Promote fully")
    waves.wait_until_healthy()

    expect(releases.first).to_contain_text("succeeded")
    expect(releases.first.get_by_role("button")).to_have_count(0)
    dialog = ask(releases.filter(has_text="1.0.0"), "Roll back to this")
    expect(dialog).to_contain_text("will run web 1.0.0")
    photograph(page, "dialog")
    confirm(dialog, "checkout fails")
    expect(heading.locator(".badge")).to_have_text("Rolled back")
    assert waves.versions() == {"staging": "1.0.0", "production": "1.0.0"}
    expect(releases.first).to_contain_text(re.compile("1.0.0.*a rollback.*checkout fails"))
    expect(releases.filter(has=page.locator(".line", has_text="1.2.0"))).to_contain_text(
        "rolled back"
    )
    expect(button(heading, "Roll back")).to_have_attribute("title", re.compile("rollback already"))
    assert not UNREADABLE.search(page.locator("body").inner_text())
    photograph(page, "timeline")

    heading.get_by_role("link", name="Diff").click()
    for version, words in [("1.1.0", "1.0.0.*1.1.0"), ("9.9.9", "web-staging: .*9.9.9")]:
        page.get_by_label("Version", exact=True).fill(version)
        button(page, "Compare").click()
        expect(changes).to_contain_text(re.compile(words))

    # The page stays live while a diff waits for a controller that is not there.
    controller.stop()
    button(page, "Compare").click()
    order(heading, "Retry")
    expect(heading.get_by_role("status")).to_contain_text("Pending: a retry")
    expect(changes).to_have_text("Comparing…")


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
