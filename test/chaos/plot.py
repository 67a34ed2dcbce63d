"""What a seed decides: which releases are bad, and which faults strike when."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

FIRST_VERSION = "1.0.0"
CHECKS = ("smoke", "errors", "load")  # of a canary, in order: a step, an analysis, a step
GATE = "gate"  # after a set's first wave
MEASUREMENTS = 2
SOAK_SECONDS = 0.5
REPLICAS = 3

CONTROLLER_KILLED = "controller killed"
DISK_FULL = "disk full"
_APPS = 20
_MORTAL_SHARE = 0.3  # of the rounds. One controller lives through all the others.


@dataclass(frozen=True)
class App:
    """A Rollout alone, or a set with its chart in the registry or Git. `waves` names Rollouts."""

    name: str
    waves: tuple[tuple[str, ...], ...]
    source: Literal["registry", "git"] | None = None
    strategy: str = "RollingSync"
    on_failure: str = "Halt"


@dataclass(frozen=True)
class Release:
    """`flaw` is the wave and the check that will find it bad."""

    app: App
    version: str
    flaw: tuple[int, str] | None = None

    def checks(self) -> list[tuple[int, str]]:
        """Returns the checks that it must meet, in order. A bad one ends at its flaw."""
        checks = [(wave, check) for wave in range(len(self.app.waves)) for check in CHECKS]
        if self.app.source:
            checks.insert(len(CHECKS), (0, GATE))
        return checks[: checks.index(self.flaw) + 1] if self.flaw else checks

    def stays_in(self, wave: int) -> bool:
        """Tells whether a wave must be running it when it has ended."""
        if self.flaw and self.app.on_failure == "Rollback":
            return False
        return (wave, CHECKS[-1]) in self.checks() and (wave, CHECKS[-1]) != self.flaw


@dataclass
class Round:
    """One release of each app. A moment is the share of their checks that the sets have met."""

    starts: list[tuple[float, Release]]
    faults: list[tuple[float, str]] = field(default_factory=list)
    mortal: bool = False

    @property
    def releases(self) -> list[Release]:
        return [release for _, release in self.starts]


def deal(rng: random.Random, releases: int, rates: Mapping[str, float]) -> list[Round]:
    """`rates` tells how often each fault strikes in 100 releases."""
    apps = _apps(min(releases, _APPS))
    rounds = [
        _round(rng, apps[: releases - done], f"1.{number}.0")
        for number, done in enumerate(range(0, releases, len(apps)), 1)
    ]
    mortal = max(1, round(len(rounds) * _MORTAL_SHARE))
    for each in rounds[:mortal]:
        each.mortal = True
    _deal_faults(rng, rounds[:mortal], rates)
    _deal_faults(rng, rounds[mortal:], {k: v for k, v in rates.items() if k != CONTROLLER_KILLED})
    return rounds


def _apps(count: int) -> list[App]:
    def a_set(name: str, production: int) -> tuple[str, tuple[tuple[str, ...], ...]]:
        return name, ((f"{name}-staging",), tuple(f"{name}-prod-{n}" for n in range(production)))

    sets = [
        App(*a_set("shop", 1), "registry"),
        App(*a_set("blog", 1), "git", on_failure="Rollback"),
        App(*a_set("mail", 2), "registry", on_failure="Rollback"),
        App(*a_set("wiki", 1), "git"),
        App(*a_set("chat", 1), "registry", "RollingUpdate", "Rollback"),
    ][: min(count, max(2, count // 4))]
    return sets + [App(f"web-{n}", ((f"web-{n}",),)) for n in range(count - len(sets))]


def _round(rng: random.Random, apps: list[App], version: str) -> Round:
    bad = rng.sample(apps, round(len(apps) / 3))
    starts = []
    for app in apps:
        flaw = rng.choice(Release(app, version).checks()) if app in bad else None
        starts.append((0 if app.source else rng.uniform(0, 0.8), Release(app, version, flaw)))
    return Round(starts)


def _deal_faults(rng: random.Random, rounds: list[Round], rates: Mapping[str, float]) -> None:
    """Each fault strikes at least once, and about as often in one round as in another."""
    releases = sum(len(each.starts) for each in rounds)
    for fault, rate in rates.items() if rounds else ():
        order = rng.sample(rounds, len(rounds))
        for number in range(max(1, round(rate * releases / 100))):
            # The cache is written to when new charts come, which is as a round begins.
            moment = 0 if fault == DISK_FULL else rng.uniform(0, 0.95)
            order[number % len(order)].faults.append((moment, fault))
