"""The dashboard's diffs, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support import wait_for
from support.applications import (
    Manifests,
    application,
    config_map,
    deployment,
)
from support.dashboard import (
    MARKUP,
    UNREADABLE,
    ask,
    button,
    confirm,
    order,
    photograph,
    visit,
)

pytest_plugins = ["support.browser"]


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
