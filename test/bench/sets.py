"""An ApplicationSet in ten waves, and how to tell that its release is over."""

import time
from contextlib import closing

from sluice_sandbox import Kube, Object
from workloads import PATIENCE

WAVES = [f"wave-{number}" for number in range(10)]


def wave_of(application: int) -> int:
    return application % len(WAVES)


def rolling_sync(generator: Object, template: Object, max_update: str | None = None) -> Object:
    """The template must label each Application with its `wave`."""
    cap = {"maxUpdate": max_update} if max_update else {}
    steps = [
        {"matchExpressions": [{"key": "wave", "operator": "In", "values": [wave]}], **cap}
        for wave in WAVES
    ]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web"},
        "spec": {
            "generators": [generator],
            "template": template,
            "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
        },
    }


def has_release(revision: str, app: Object) -> bool:
    status = app.get("status", {})
    sync = status.get("sync", {})
    return (
        "operation" not in app
        and (sync.get("status"), sync.get("revision")) == ("Synced", revision)
        and status["health"]["status"] == "Healthy"
    )


def wait_for_full_status(kube: Kube, revision: str, count: int) -> Object:
    """Returns the set's status once that lists each Application as Healthy on the revision."""
    deadline = time.monotonic() + PATIENCE
    with closing(kube.watch("ApplicationSet", timeout=PATIENCE)) as events:
        while time.monotonic() < deadline:
            status: Object = next(events)[1].get("status", {})
            entries = status.get("applicationStatus", [])
            states = [(each["status"], each.get("targetRevisions")) for each in entries]
            if states == [("Healthy", [revision])] * count:
                return status
    raise TimeoutError
