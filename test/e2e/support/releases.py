"""Shorthands over the harness's Release, for tests that have only a client at hand."""

from sluice_sandbox.testing import Release, rollout

CANARIES = ("--controllers", "rollout,analysis")


def _named(kube, name):
    """It cannot create() or run a command, which take a controller and `sluice`."""
    return Release(kube, None, None, name)


def release(kube, *steps, names=("web",), replicas=1, **spec):
    """Makes each Rollout, lets its first revision settle, and starts a second through the steps."""
    for name in names:
        kube.apply(rollout(name, steps=steps, replicas=replicas, **spec))
    for name in names:
        _named(kube, name).wait_until_healthy()
    for name in names:
        _named(kube, name).start()


def command(kube, name="web", **status):
    """Patches the status, which is how `kubectl argo rollouts` aborts, retries and promotes."""
    kube.patch("Rollout", name, {"status": status}, subresource="status")


def wait_for_message(kube, *parts, name="web"):
    return _named(kube, name).wait_for_message(*parts)


def wait_until_released(kube, name="web"):
    """Returns its stepPluginStatuses."""
    return _named(kube, name).wait_until_healthy().get("canary", {}).get("stepPluginStatuses", [])
