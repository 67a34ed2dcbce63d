"""Promise 3: a release goes wave by wave within `maxUpdate`, and back in the other order."""

from history import Entry
from plot import FIRST_VERSION, GATE

from .facts import Check, require, version_of


class Waves(Check):
    def before(self, entry: Entry) -> None:
        if entry.kind != "Rollout":
            return
        name, version = entry.object["metadata"]["name"], version_of(entry.object)
        earlier = self.facts.latest("Rollout", name)
        if not (earlier and self.facts.apps[name].source) or version_of(earlier) == version:
            return
        if version == FIRST_VERSION or self.facts.trials[name][version].given:
            self._check_way_back(name, version_of(earlier))
        else:
            self._check_turn(name, version)

    def _check_turn(self, name: str, version: str) -> None:
        app, trials = self.facts.apps[name], self.facts.trials
        if name not in app.waves[0]:
            passed = trials[app.name][version].passes[GATE]
            require(passed, 3, f"{name}: got {version} before the gate had passed")
        for other in app.rollouts:
            trial = trials[other][version]
            idle = trial.promoted or not trial.given
            require(idle, 3, f"{name}: got {version} while {other} tried it")

    def _check_way_back(self, name: str, left: str) -> None:
        app = self.facts.apps[name]
        if name in app.waves[0]:
            for later in (later for wave in app.waves[1:] for later in wave):
                still = self.facts.trials[later][left].wanted
                require(not still, 3, f"{name}: went back from {left} while {later} ran it")
