"""Rollouts whose second revision is under way."""

from .manifests import rollout
from .waiting import wait_for

CANARIES = ("--controllers", "rollout,analysis")


def release(kube, *steps, names=("web",), replicas=1, **spec):
    """Makes each Rollout, lets its first revision settle, and starts a second through the steps."""
    for name in names:
        kube.apply(rollout(name, steps=steps, replicas=replicas, **spec))
    for name in names:
        kube.wait_for("Rollout", name, phase="Healthy")
    for name in names:
        kube.apply(rollout(name, steps=steps, replicas=replicas, image="web:2", **spec))


def command(kube, name="web", **status):
    """Patches the status, which is how `kubectl argo rollouts` aborts, retries and promotes."""
    kube.patch("Rollout", name, {"status": status}, subresource="status")


def wait_for_message(kube, *parts, name="web"):
    """Waits until the Rollout's message has all the parts, and returns its status."""

    def status():
        seen = kube.get("Rollout", name)["status"]
        assert all(part in seen["message"] for part in parts), seen["message"]
        return seen

    return wait_for(status, f"a message with {parts}")


def wait_until_released(kube, name="web"):
    """Returns its stepPluginStatuses."""
    done = kube.wait_for("Rollout", name, phase="Healthy")
    return done["status"].get("canary", {}).get("stepPluginStatuses", [])
