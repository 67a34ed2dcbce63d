"""Promises 6 to 9 of what Sluice writes: it says why, stays small, keeps secrets, and is true."""

import json
from base64 import b64decode, b64encode

from history import Entry
from manifests import SECRET
from plot import FIRST_VERSION, GATE, LOST
from sluice_sandbox import Object

from .facts import Check, Facts, require, version_of

_WRITTEN = ("Rollout", "AnalysisRun", "Application", "ApplicationSet", "Event")
_MOST_STATUS_BYTES = 32 * 1024


def is_current(rollout: Object) -> bool:
    observed = rollout.get("status", {}).get("observedGeneration")
    return bool(rollout) and observed == str(rollout["metadata"]["generation"])


def release_of(application_set: Object) -> tuple[str | None, str]:
    """Returns its phase and revision."""
    release = application_set.get("status", {}).get("release", {})
    return release.get("phase"), release.get("versions", [{}])[0].get("revision", "")


def _green_revision(application: Object) -> str | None:
    status = application.get("status", {})
    sync, health = status.get("sync", {}), status.get("health", {})
    is_green = (sync.get("status"), health.get("status")) == ("Synced", "Healthy")
    return sync.get("revision", "") if is_green else None


class Statuses(Check):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._secrets = {SECRET, b64encode(SECRET.encode()).decode()}

    def before(self, entry: Entry) -> None:
        obj = entry.object
        if entry.kind == "Secret" and self.facts.owner(entry):
            password = obj["data"]["password"]
            self._secrets |= {password, b64decode(password).decode()}
        elif entry.kind == "exit":
            self._check_exit(obj["subject"], obj["version"], obj["status"])
        elif entry.kind in _WRITTEN and not entry.gone:
            self._check_written(entry.kind, obj["metadata"]["name"], obj)

    def check_discreet(self, text: str, where: str) -> None:
        require(not any(each in text for each in self._secrets), 8, f"a secret is in {where}")

    def _check_written(self, kind: str, name: str, obj: Object) -> None:
        self.check_discreet(json.dumps(obj), f"{kind} {name}")
        size = len(json.dumps(obj.get("status")))
        require(size <= _MOST_STATUS_BYTES, 7, f"the status of {kind} {name} has {size} bytes")
        earlier = self.facts.latest(kind, name)
        if kind == "Rollout" and is_current(obj):
            self._check_reason(name, obj["status"])
            if obj["status"].get("phase") == "Healthy":
                self._check_green(f"Rollout {name}", [name], version_of(obj))
        elif kind == "Application":
            revision = _green_revision(obj)
            if revision is not None and revision != _green_revision(earlier):
                require(name != LOST, 9, f"Application {name} is Healthy, and has no chart")
                self._check_green(f"Application {name}", [name], self.facts.version(revision))
        elif kind == "ApplicationSet":
            self._check_reason(name, obj.get("status", {}).get("release", {}))
            phase, revision = release_of(obj)
            if phase == "Healthy" and (phase, revision) != release_of(earlier):
                self._check_app(f"ApplicationSet {name}", name, self.facts.version(revision))

    def _check_reason(self, name: str, status: Object) -> None:
        phase = status.get("phase", "Healthy")
        require(
            phase == "Healthy" or status.get("message"), 6, f"{name} is {phase}, with no reason"
        )

    def _check_exit(self, name: str, version: str, status: int) -> None:
        if status == 0:
            self._check_app(f"`sluice status --wait` of {name}", name, version)

    def _check_app(self, who: str, name: str, version: str) -> None:
        app = self.facts.apps[name]
        self._check_green(who, app.rollouts, version)
        if app.source and version != FIRST_VERSION:
            passed = self.facts.trials[name][version].passes[GATE]
            require(passed, 9, f"{who} is green on {version}, whose gate has not passed")

    def _check_green(self, who: str, rollouts: list[str], version: str) -> None:
        for name in rollouts:
            runs = self.facts.runs(name, version) and not self.facts.trials[name][version].failed
            require(runs, 9, f"{who} is green on {version}, which {name} does not run")
