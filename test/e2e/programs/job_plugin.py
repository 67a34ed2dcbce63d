#!/usr/bin/env python3
"""A step and metric plugin whose work is a file in the config's `folder`, until it is stopped.

Terminate and Abort take the config's `polls` calls to remove it. The config's `do` is a fault.
"""

import os
import uuid
from pathlib import Path

from sluice_plugin import Plugin, Reply, serve


def validate(call, validation):
    validation.refuse_unknown_keys("folder", "polls", "do", "token", "note")
    if validation.config.get("do") == "count":
        int(validation.config["polls"])


def run(call, step):
    do = step.config.get("do")
    if do == "throw":
        raise RuntimeError("boom")
    if do == "refuse":
        return Reply.fatal("no such database")
    if "job" not in step.status:
        name = uuid.uuid4().hex if do == "start-twice" else step.execution_id
        Path(step.config["folder"], name).write_text(step.config.get("token", ""))
        step.status.update(job=name, url=f"jobs/{step.config.get('token')}/1")
        step.outputs["job"] = name
        call.log(f"started with {step.config.get('token')}")
    if do == "crash":
        os._exit(3)
    if do == "hang":
        call.sleep(600)
    return Reply.successful("done") if do == "pass" else Reply.running("busy", again=0.01)


def stop(call, step):
    do = step.config.get("do")
    if do == "refuse":
        return Reply.fatal("no such database")
    if do == "cling":
        return Reply.error("cannot stop")
    if step.status.get("url") not in (None, f"jobs/{step.config.get('token')}/1"):
        return Reply.failed("the state has changed")
    step.status["polls"] = step.status.get("polls", 0) + 1
    if step.status["polls"] < step.config.get("polls", 1):
        return Reply.running("undoing", again=0.01)
    if "folder" in step.config:
        job = step.status.get("job", step.execution_id)
        Path(step.config["folder"], job).unlink(missing_ok=True)
    return Reply.successful("gone")


def measure(call, metric):
    Path(metric.config["folder"], metric.measurement_id).touch()
    return Reply.running("busy")


def stop_measuring(call, metric):
    Path(metric.config["folder"], metric.measurement_id).unlink(missing_ok=True)
    return Reply.successful("gone")


serve(
    Plugin(
        type="job",
        step_validate=validate,
        step_run=run,
        step_terminate=stop,
        step_abort=stop,
        metric_run=measure,
        metric_resume=measure,
        metric_terminate=stop_measuring,
    )
)
