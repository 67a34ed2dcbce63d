"""Uses every part of the Python SDK, as its config says: the twin of probe.c."""

import logging
import math
import sys
import threading

from sluice_plugin import LogHandler, Plugin, Reply, serve


def init(call, greeting):
    if greeting.name == "unwelcome":
        raise RuntimeError(f"no licence for {greeting.controller_version}")


def validate(call, validation):
    config = validation.config
    validation.refuse_unknown_keys("do", "say", "limits")
    validation.refuse_unknown_keys(
        "timeoutSeconds", "url", field="limits", value=config.get("limits")
    )
    call.log(f"checking for {validation.plugin_name}")
    if config.get("do") == "err":
        raise RuntimeError("cannot tell")
    if "do" not in config:
        validation.problem("do", "is required")
    if validation.is_pending("limits.url"):
        validation.problem("", "waits for a URL")


def echo(step):
    r, t = step.resource, step.targets[-1]
    step.status["saw"] = [
        *(r.kind, r.namespace, r.name, r.uid, r.object),
        *(step.plugin_name, step.execution_id, step.step_index, step.config),
        *(step.stable_revision, step.new_revision, step.wave_index),
        *(t.application, t.cluster, t.namespace, t.stable_versions, t.new_versions),
        step.reason,
    ]
    return Reply.successful("echoed")


def block(call, step):
    sys.stdout.write(f"blocked {step.execution_id}\n")
    if step.config["do"] == "hang":
        threading.Event().wait()
    if not call.sleep(3600) and call.cancelled:
        sys.stdout.write(f"cancelled {step.execution_id}\n")
    return Reply.successful()


def run(call, step):
    for line in step.config.get("say", ()):
        call.log(line)
    match step.config.get("do"):
        case "give":
            step.outputs.update(ticket="CHG-7", odd="café \udcff")
        case "quit":
            return Reply.fatal("no use")
        case "library":
            logging.getLogger("client").warning('slow n=%d host="a b"', 1)
            logging.getLogger("client").debug("unseen")
        case "echo":
            return echo(step)
        case "block" | "hang":
            return block(call, step)
        case "fail":
            return Reply.failed("café \udcff")
        case "err":
            return Reply.error("cannot tell")
        case "wait":
            return Reply.waiting("later", again=1.5)
        case "clock":
            return Reply.running("soon", again=call.time_left)
        case "crash":
            raise RuntimeError("out of cheese")
        case "forget":
            step.status.clear()
    return Reply.successful("done")


def measure(call, metric):
    values = {"number": math.inf, "numbers": [0.5, -math.inf], "empty": [], "json": metric.metric}
    action = metric.config.get("do")
    if action == "quit":
        call.log("giving up")
        return Reply.fatal("no use")
    if action in values:
        return Reply.measured(values[action])
    if action == "unsure":
        return Reply.inconclusive("unsure", value=metric.metric_name)
    metric.metadata["job"] = metric.measurement_id
    metric.result_metadata["by"] = metric.plugin_name
    return Reply.running("started", again=2)


def collect(call, metric):
    if metric.keep != 10:
        raise RuntimeError(f"cannot keep {metric.keep}")


logging.basicConfig(format="%(levelname).4s %(message)s", handlers=[LogHandler()])
serve(
    Plugin(
        type="probe",
        version="7",
        init=init,
        step_run=run,
        step_abort=run,
        metric_run=measure,
        metric_resume=lambda call, metric: Reply.measured(metric.measurement),
        metric_garbage_collect=collect,
        step_validate=validate,
        metric_validate=validate,
    )
)
