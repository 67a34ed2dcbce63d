"""A step that stands for a migration. Usage: migration_plugin.py FOLDER

Run goes on until FOLDER/run.done exists, and Terminate and Abort until FOLDER/cleanup.done does.
Calls go to FOLDER/journal. Validate hangs while FOLDER/hang exists, and while FOLDER/broken does,
the plugin does not start.
"""

import json
import sys
from pathlib import Path

from sluice_plugin import Plugin, Reply, serve

FOLDER = Path(sys.argv[1])


def record(operation, config, state=None):
    with (FOLDER / "journal").open("a") as journal:
        journal.write(json.dumps({"call": operation, "config": config, "state": state}) + "\n")


def validate(call, check):
    record("validate", check.config)
    while (FOLDER / "hang").exists() and call.sleep(0.1):
        pass
    check.refuse_unknown_keys("url", "port", "fatal")


def run(call, step):
    record("run", step.config, step.status)
    if step.config.get("fatal") and not (FOLDER / "run.done").exists():
        return Reply.fatal("no such database")
    job = f"{step.config.get('url')}/jobs/1"
    step.status.update(job=job, build="build-15432")
    step.outputs.update(job=job, rows="3")
    call.log(f"polling {job}")
    if (FOLDER / "run.done").exists():
        return Reply.successful()
    return Reply.running("migrating", again=0.1)


def cleanup(operation):
    def handler(call, step):
        record(operation, step.config, step.status)
        if (FOLDER / "cleanup.done").exists():
            return Reply.successful()
        return Reply.running("undoing", again=0.1)

    return handler


if (FOLDER / "broken").exists():
    sys.exit("cannot import the driver")
serve(
    Plugin(
        type="migration",
        step_validate=validate,
        step_run=run,
        step_terminate=cleanup("terminate"),
        step_abort=cleanup("abort"),
    )
)
