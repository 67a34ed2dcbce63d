"""A metric plugin whose measurements last until a file exists. It notes each call in a journal."""

from pathlib import Path

from sluice_plugin import Call, Metric, Plugin, Reply, serve


def note(metric: Metric, line: str) -> Path:
    folder = Path(metric.config["folder"])
    with (folder / "journal").open("a") as journal:
        journal.write(line + "\n")
    return folder


def run(_: Call, metric: Metric) -> Reply:
    note(metric, f"Run {metric.measurement_id}")
    metric.metadata["ticket"] = "7"
    return Reply.running("started", again=0.1)


def resume(_: Call, metric: Metric) -> Reply:
    folder = note(metric, f"Resume {metric.measurement_id} {metric.metadata['ticket']}")
    if not (folder / "done").exists():
        return Reply.running("started", again=0.1)
    return Reply.measured(1.0)


def terminate(_: Call, metric: Metric) -> Reply:
    note(metric, f"Terminate {metric.measurement_id} {metric.metadata['ticket']}")
    return Reply.successful()


def collect(_: Call, metric: Metric) -> None:
    note(metric, f"GarbageCollect {metric.keep}")


serve(
    Plugin(
        type="slow",
        version="1",
        metric_run=run,
        metric_resume=resume,
        metric_terminate=terminate,
        metric_garbage_collect=collect,
    )
)
