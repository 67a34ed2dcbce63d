"""A step and a metric that keep state. Usage: ticket_plugin.py FOLDER

A call that comes without a saved ticket draws a new one. The step or measurement runs until
FOLDER/NAME.done exists, where NAME is `name` in its config. Calls go to FOLDER/NAME.journal.
"""

import json
import sys
import uuid
from pathlib import Path

from sluice_plugin import Plugin, Reply, serve

FOLDER = Path(sys.argv[1])


def record(operation, identity, config, state):
    """Returns whether the work is done."""
    ticket = state.setdefault("ticket", uuid.uuid4().hex)
    with (FOLDER / f"{config['name']}.journal").open("a") as journal:
        journal.write(json.dumps({"operation": operation, "id": identity, "ticket": ticket}) + "\n")
    return (FOLDER / f"{config['name']}.done").exists()


def run(call, step):
    done = record("run", step.execution_id, step.config, step.status)
    return Reply.successful() if done else Reply.running("open", again=1)


def abort(call, step):
    record("abort", step.execution_id, step.config, step.status)
    return Reply.successful()


def measure(call, metric):
    done = record("measure", metric.measurement_id, metric.config, metric.metadata)
    return Reply.measured(1) if done else Reply.running("open", again=1)


serve(
    Plugin(type="ticket", step_run=run, step_abort=abort, metric_run=measure, metric_resume=measure)
)
