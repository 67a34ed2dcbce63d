"""The judge of a chaos run must itself notice each kind of breach."""

import pytest

import promises
from history import Entry
from plot import App
from waiting import Finding

APP = App("shop", (("staging",), ("east", "west")), "git")


def canary(name):
    return [
        f"{name} given",
        *(f"{name} new 1 0", f"{name} new 1 1", f"{name} old 2 2"),
        *(f"{name} smoke passed", f"{name} errors passed", f"{name} errors passed", "soak"),
        *(f"{name} new 2 1", f"{name} new 2 2", f"{name} old 1 1"),
        f"{name} load passed",
        *(f"{name} new 3 2", f"{name} new 3 3", f"{name} old 0 0", f"{name} stable"),
    ]


RIGHT = ", ".join(
    [
        *(f"{name} old 3 3" for name in ("staging", "east", "west")),
        *(*canary("staging"), "soak", "shop gate passed", *canary("east"), *canary("west")),
    ]
)


def history(story):
    """A ReplicaSet's line has the pods that it wants, and those that are available."""
    now = 0
    for line in story.split(", "):
        if line == "soak":
            now += 1
            continue
        name, what, *rest = line.split()
        version = "1.0.0" if what == "old" else "1.1.0"
        spec = {"template": {"spec": {"containers": [{"image": f"app:{version}"}]}}}
        if what in ("old", "new"):
            metadata = {"labels": {"app": name, "rollouts-pod-template-hash": what}}
            spec["replicas"], status = int(rest[0]), {"availableReplicas": int(rest[1])}
            yield Entry("ReplicaSet", {"metadata": metadata, "spec": spec, "status": status}, now)
        elif what in ("given", "stable"):
            status = {"stableRS": "new" if what == "stable" else "old"}
            yield Entry(
                "Rollout", {"metadata": {"name": name}, "spec": spec, "status": status}, now
            )
        else:
            note = {"subject": name, "version": version, "check": what, "verdict": rest[0]}
            yield Entry("Note", {**note, "at": now}, now)


def test_a_right_release_passes():
    promises.check(history(RIGHT), [APP])


@pytest.mark.parametrize(
    ("right", "wrong", "breach"),
    [
        ("east new 1 1, east old 2 2", "east new 1 0", "`smoke` was asked before its turn"),
        ("east smoke passed", "east smoke running", "`errors` was asked before its turn"),
        ("east errors passed, soak", "soak", "got 2 pods, and earned 1"),
        ("east errors passed, soak", "east errors passed", "got 2 pods, and earned 1"),
        ("east new 2 2, east old 1 1", "east new 2 1", "`load` was asked before its turn"),
        ("east load passed", "east load running", "got 3 pods, and earned 2"),
        ("east load passed", "east load failed", "got more pods after it had failed"),
        ("east load passed", "east stable", "became stable without having run in full"),
        ("east new 1 1", "east new 1 0", "was left with 2 pods"),
        ("east old 2 2", "east old 3 3", "surged to 5 pods"),
        ("staging new 3 3", "soak, shop gate running", "`gate` was asked before its turn"),
        ("soak, shop gate passed", "shop gate passed", "`gate` was asked before its turn"),
        ("shop gate passed", "shop gate failed", "before the gate had passed"),
        ("east new 3 3", "west given", "west: got 1.1.0 while east tried it"),
    ],
)
def test_a_breach_is_found(right, wrong, breach):
    with pytest.raises(Finding, match=breach):
        promises.check(history(RIGHT.replace(right, wrong)), [APP])
