"""Holds what `sluice diff --to` has said against what the upgrade then did to the live objects."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from objects import Key, Snapshot, is_hook
from sluice_sandbox import Object

# What controllers write on an object of their own accord.
_COUNTERS = ("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")


def _content(obj: Object) -> Object:
    metadata = {**obj["metadata"], "resourceVersion": 0, "generation": 0, "managedFields": []}
    annotations = metadata.get("annotations", {})
    metadata["annotations"] = {k: v for k, v in annotations.items() if k not in _COUNTERS}
    return {**obj, "metadata": metadata, "status": None}


def changes_between(before: Snapshot, after: Snapshot) -> dict[Key, str]:
    """Returns "added", "changed" or "removed" for each object that differs; "hook" for a hook."""
    changes = {}
    for key in before.keys() | after.keys():
        old, new = before.get(key), after.get(key)
        if not (old and new and _content(old) == _content(new)):
            change = "changed" if old and new else "added" if new else "removed"
            changes[key] = "hook" if is_hook(new or old or {}) else change
    return changes


def wrong_forecasts(diff: Object, changes: dict[Key, str]) -> Iterator[str]:
    """A hook may be deleted once it has run, so one that was named need not be seen."""
    named = [each for group in diff["groups"] for each in group["objects"]]
    named += [{**h, "change": "hook"} for group in diff["groups"] for h in group.get("hooks", [])]

    def names(entry: Object, key: Key) -> bool:
        said = entry["change"], entry["kind"], entry.get("namespace", "")
        return said == (changes[key], key.kind, key.namespace) and fnmatchcase(
            key.name, entry["name"]
        )

    for key in sorted(changes):
        if not any(names(entry, key) for entry in named):
            yield f"sluice diff did not name {key} ({changes[key]})"
    for entry in named:
        if entry["change"] != "hook" and not any(names(entry, key) for key in changes):
            yield "sluice diff named {kind} {name}, which was not {change}".format_map(entry)
