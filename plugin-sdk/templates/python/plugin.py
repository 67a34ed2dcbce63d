#!/usr/bin/env python3
"""my-plugin: holds a release until a person approves its ticket."""

from pathlib import Path

from sluice_plugin import Call, Plugin, Reply, Step, Validation, serve


def validate(call: Call, validation: Validation) -> None:
    """Is asked before the release moves, and changes nothing."""
    validation.refuse_unknown_keys("folder")
    folder = validation.config.get("folder")
    if not isinstance(folder, str) or not folder.startswith("/"):
        validation.problem("folder", "must be an absolute path")


def find_ticket(call: Call, step: Step) -> Path | Reply:
    """Returns the step's ticket, or the answer to a bad config, which no retry can mend."""
    validation = Validation(config=step.config)
    validate(call, validation)
    if validation.problems:
        return Reply.fatal("; ".join(map(str, validation.problems)))
    # Any call can be repeated. The execution id stays the same, so a repeat finds the same ticket.
    return Path(step.config["folder"], step.execution_id)


def run(call: Call, step: Step) -> Reply:
    """Is called until it passes or fails the step. After an exception it is called again."""
    ticket = find_ticket(call, step)
    if isinstance(ticket, Reply):
        return ticket
    if not ticket.exists():
        ticket.touch()
        call.log(f"opened ticket {ticket.name}")

    match ticket.read_text().strip():
        case "approved":
            step.outputs["ticket"] = ticket.name
            return Reply.successful(f"ticket {ticket.name} is approved")
        case "rejected":
            return Reply.failed(f"ticket {ticket.name} is rejected")
        case _:
            return Reply.waiting(f"write approved or rejected to {ticket}")


def withdraw(call: Call, step: Step) -> Reply:
    """Serves Terminate and Abort, which can come twice, or when no Run did."""
    ticket = find_ticket(call, step)
    if isinstance(ticket, Reply):
        return Reply.successful("no ticket was opened")
    ticket.unlink(missing_ok=True)
    return Reply.successful(f"ticket {ticket.name} is withdrawn")


if __name__ == "__main__":
    serve(
        Plugin(
            type="my-plugin",
            version="0.1.0",
            step_validate=validate,
            step_run=run,
            step_terminate=withdraw,
            step_abort=withdraw,
        )
    )
