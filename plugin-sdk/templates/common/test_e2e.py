"""The plugin under the real controller. The fixtures come from the package sluice_sandbox."""

from pathlib import Path

import pytest

from sluice_sandbox.testing import plugin_step, wait_for

NAME = "my-plugin"
LOCATION = f"@SCHEME@://{Path(__file__).parent}/@PROGRAM@"


@pytest.fixture(autouse=True)
def plugin(controller):
    """Starts the controller with the plugin, and has it call a running step again soon."""
    entry = {"location": LOCATION, "defaultRequeue": "200ms", "minRequeue": "200ms"}
    controller.start(step_plugins={NAME: entry})


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tickets")


@pytest.fixture
def step(folder):
    return plugin_step(NAME, {"folder": str(folder)})


def wait_for_ticket(folder):
    (ticket,) = wait_for(lambda: list(folder.iterdir()), "a ticket")
    return ticket


def test_an_approval_lets_the_release_go_on(release, step, folder, http_server, controller):
    http_server.reply("*")
    announce = plugin_step("webhook", {"url": http_server.url + "/{{outputs.ticket}}"})
    release.create({"setWeight": 50}, step, announce)

    release.start("web:2")
    ticket = wait_for_ticket(folder)
    ticket.write_text("approved\n")

    release.wait_until_healthy()
    assert release.step(1)["message"] == f"ticket {ticket.name} is approved"
    assert http_server.requests[0].path == f"/{ticket.name}"
    assert f"opened ticket {ticket.name}" in controller.log()


def test_a_rejection_aborts_the_release(release, step, folder):
    release.create(step)
    release.start("web:2")
    wait_for_ticket(folder).write_text("rejected\n")
    assert "is rejected" in release.wait_until_aborted()["message"]


def test_an_abort_withdraws_the_ticket(release, step, folder):
    release.create(step)
    release.start("web:2")
    release.wait_for_step(0, "Running")
    ticket = wait_for_ticket(folder)

    release.abort()
    release.wait_for_step(0, "Successful", operation="Abort")
    assert not ticket.exists()


def test_a_full_promotion_withdraws_the_ticket(release, step, folder):
    release.create(step)
    release.start("web:2")
    release.wait_for_step(0, "Running")
    ticket = wait_for_ticket(folder)

    release.promote(full=True)
    release.wait_for_step(0, "Successful", operation="Terminate")
    assert not ticket.exists()


def test_a_misspelt_key_holds_the_release_before_its_first_step(release):
    release.create({"setWeight": 50}, plugin_step(NAME, {"fodler": "/tickets"}))
    release.start("web:2")
    assert release.wait_for_message("fodler", "no such option")["currentStepIndex"] == 0
