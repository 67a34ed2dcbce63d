"""The dashboard's buttons and dialogs, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support import wait_for
from support.applications import (
    Manifests,
    application,
    config_map,
    deployment,
    refresh,
    set_version,
    settled,
)
from support.dashboard import (
    MARKUP,
    application_set,
    ask,
    button,
    confirm,
    expect_enabled,
    order,
    photograph,
    visit,
)
from support.registries import TEMPLATES, forward, refusal

pytest_plugins = ["support.browser"]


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
    expect(confirm(dialog)).to_contain_text("command sent")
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

    def dialog_that_offers_pruning():
        """A dialog keeps what the page had when it opened, and the page follows a moment late."""
        page.reload()
        dialog = ask(heading, "Roll back")
        return dialog.get_by_label("Also delete").is_visible() and dialog

    set_prune(False)
    dialog = wait_for(dialog_that_offers_pruning)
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
