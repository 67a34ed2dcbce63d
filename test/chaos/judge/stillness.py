"""Promises 5 and 10: only a release changes what runs, and it does so once."""

from collections import defaultdict

from history import Entry
from plot import REFUSED

from .facts import HASH, Check, Facts, hook_of, require, version_of


class Stillness(Check):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._releasing: set[str] = set()
        self._hooks: dict[str, set[tuple[str, str]]] = defaultdict(set)  # of the latest sync
        self._values: dict[tuple[str, ...], str] = {}

    def before(self, entry: Entry) -> None:
        if entry.kind == "begin":
            self._releasing.add(entry.object["subject"])
        elif entry.kind == "end":
            self._releasing.remove(entry.object["subject"])
        elif (name := self.facts.owner(entry)) and self._changes(entry):
            what = f"{entry.kind} {entry.object['metadata']['name']}"
            app = self.facts.apps[name]
            if app.name not in self._releasing:
                require(app != REFUSED, 5, f"{what} changed under a spec that is refused")
                require(False, 10, f"{what} changed without a release")
            self._check_once(name, what, entry)

    def _changes(self, entry: Entry) -> bool:
        obj = entry.object
        earlier = self.facts.latest(entry.kind, obj["metadata"]["name"])
        if entry.kind == "ReplicaSet":
            wanted = 0 if entry.gone else obj["spec"]["replicas"]
            return not earlier or wanted != earlier["spec"]["replicas"]
        if entry.kind == "Pod" and HASH in obj["metadata"]["labels"]:
            stops = entry.gone or "deletionTimestamp" in obj["metadata"]
            return not earlier or (stops and "deletionTimestamp" not in earlier["metadata"])
        if entry.kind in ("Secret", "PodDisruptionBudget"):
            return entry.gone or any(obj.get(key) != earlier.get(key) for key in ("data", "spec"))
        return entry.kind == "Job" and not earlier

    def _check_once(self, name: str, what: str, entry: Entry) -> None:
        obj, labels = entry.object, entry.object["metadata"]["labels"]
        if entry.kind == "ReplicaSet":
            self._check_steady(labels[HASH], name, f"the pod template of {version_of(obj)}")
        elif entry.kind == "Job":
            run = labels["version"], hook_of(obj)
            # A failed canary fails a sync that has a PostSync hook, and that sync is tried again.
            is_due = run not in self._hooks[name] or self.facts.trials[name][run[0]].failed
            require(is_due, 10, f"{what} ran twice for {run[0]}")
            self._hooks[name] = {run} | {each for each in self._hooks[name] if each[0] == run[0]}
        elif entry.kind != "Pod":
            require(not entry.gone, 10, f"{what} was deleted, and its chart still has it")
        if entry.kind == "Secret":
            self._check_steady(obj["data"]["password"], name, "the password that it looks up")
            self._check_steady(obj["data"]["token"], name, f"the token of {labels['version']}")

    def _check_steady(self, value: str, name: str, what: str) -> None:
        first = self._values.setdefault((name, what), value)
        require(value == first, 10, f"{name}: {what} has changed")
