"""Promises 1 and 2: no step, measurement, soak or hook is skipped, or passes by accident."""

import charts
from history import Entry
from plot import BLUE_GREEN, FIRST_VERSION, GATE, REPLICAS
from sluice_sandbox import Object

from .facts import Check, hook_of, require, version_of


class Steps(Check):
    def before(self, entry: Entry) -> None:
        name = self.facts.owner(entry)
        if entry.kind == "check":
            self._check_turn(entry.object)
        elif entry.kind == "ReplicaSet" and name:
            self._check_growth(name, entry)
        elif entry.kind == "Rollout":
            self._check_rollout(entry.object)
        elif entry.kind == "Job" and name and hook_of(entry.object) == "PostSync":
            version = entry.object["metadata"]["labels"]["version"]
            promoted = self.facts.trials[name][version].promoted
            require(promoted, 2, f"{name} {version}: its PostSync hook ran before its pods")

    def after(self, entry: Entry) -> None:
        if entry.kind != "ReplicaSet" or not (name := self.facts.owner(entry)):
            return
        trials = self.facts.trials[name]
        serving = sum(each.serving for each in trials.values())
        enough = serving >= REPLICAS or not trials[FIRST_VERSION].promoted
        require(enough, 2, f"{name}: was left with {serving} pods")
        pods = sum(each.wanted for each in trials.values())
        most = 2 * REPLICAS if self.facts.apps[name].has_traffic else REPLICAS + 1
        require(pods <= most, 2, f"{name}: surged to {pods} pods")

    def _check_turn(self, note: Object) -> None:
        subject, version, check = note["subject"], note["version"], note["check"]
        app, trial = self.facts.apps[subject], self.facts.trials[subject][version]
        if note["verdict"] == "unexpected":
            due = False
        elif check == GATE:
            due = all(
                each.promoted
                and each.soaked("load", 1, note["at"])
                and each.hooks == set(charts.hooks(app))
                for each in (self.facts.trials[name][version] for name in app.waves[0])
            )
        elif app.style == BLUE_GREEN:
            turns = {"errors": trial.most_serving >= 1, "approval": trial.measured("errors")}
            due = turns.get(check, trial.promoted)
        else:
            turns = {"smoke": trial.most_serving >= 1, "errors": bool(trial.passes["smoke"])}
            due = turns.get(check, trial.most_serving >= 2)
        require(due, 2, f"{subject} {version}: `{check}` was asked before its turn")

    def _check_growth(self, name: str, entry: Entry) -> None:
        version, wanted = version_of(entry.object), entry.object["spec"]["replicas"]
        trial = self.facts.trials[name][version]
        if wanted > trial.wanted:
            require(not trial.failed, 1, f"{name} {version}: got more pods after it had failed")
            earned = self.facts.pods_earned(name, version, entry.seen_at)
            require(
                wanted <= earned, 2, f"{name} {version}: got {wanted} pods, and earned {earned}"
            )

    def _check_rollout(self, obj: Object) -> None:
        name, version = obj["metadata"]["name"], version_of(obj)
        app, trials = self.facts.apps[name], self.facts.trials[name]
        if app.source:
            prepared = "PreSync" in trials[version].hooks
            require(prepared, 2, f"{name}: got {version} before its PreSync hook had succeeded")
        stable = self.facts.hashes[name].get(obj.get("status", {}).get("stableRS"), FIRST_VERSION)
        proven = trials[stable].promoted and not trials[stable].failed
        if app.style == BLUE_GREEN:
            proven &= trials[stable].measured("load")
        breach = f"{name} {stable}: became stable without having run in full"
        require(stable == FIRST_VERSION or proven, 2, breach)
