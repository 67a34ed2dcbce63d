"""The fixtures of the dashboard's tests."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from support import require
from support.dashboard import (
    DESKTOP,
    Dashboard,
)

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
