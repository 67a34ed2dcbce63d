"""What a seed decides: how each release ends, and which faults strike when."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Literal

FIRST_VERSION = "1.0.0"
CANARY_CHECKS = ("smoke", "errors", "load")  # in order: a step, an analysis, a step
BLUE_GREEN_CHECKS = ("errors", "approval", "load")  # an analysis, a person, an analysis
GATE = "gate"  # after a set's first wave
MEASUREMENTS = 2
SOAK_SECONDS = 0.5
REPLICAS = 3

CANARY = "canary"  # whose weight is a share of the pods
BLUE_GREEN = "blue-green"
ROUTERS = ("gatewayAPI", "nginx", "traefik")

CONTROLLER_KILLED = "controller killed"
DISK_FULL = "disk full"
_MORTAL_SHARE = 0.3  # of the rounds. One controller lives through all the others.
_FULL_RATE_APPS = 20  # a smaller round gets fewer faults

Place = tuple[int, str]  # a wave and a check


class Ending(Enum):
    GOOD = "good"
    FLAWED = "failed by a check"
    ABORTED = "aborted by a person"
    CALLED_OFF = "rolled back on request in mid-release"
    TAKEN_BACK = "rolled back on request after its end"


@dataclass(frozen=True)
class App:
    """A Rollout alone, or a set with its chart in the registry or Git. `waves` names Rollouts.

    `style` is CANARY, BLUE_GREEN or one of ROUTERS. An `old` app is installed under the last
    release, so it uses only what that has.
    """

    name: str
    waves: tuple[tuple[str, ...], ...]
    source: Literal["registry", "git"] | None = None
    strategy: str = "RollingSync"
    on_failure: str = "Halt"
    style: str = CANARY
    dynamic: bool = False
    old: bool = False

    @property
    def rollouts(self) -> list[str]:
        return [name for wave in self.waves for name in wave]

    @property
    def has_traffic(self) -> bool:
        return self.style != CANARY

    @property
    def is_slow(self) -> bool:
        return bool(self.source) or self.has_traffic

    @property
    def has_random_chart(self) -> bool:
        return bool(self.source) and not self.old

    def checks(self) -> list[Place]:
        names = BLUE_GREEN_CHECKS if self.style == BLUE_GREEN else CANARY_CHECKS
        checks = [(wave, check) for wave in range(len(self.waves)) for check in names]
        if self.source:
            checks.insert(len(names), (0, GATE))
        return checks


def lone(name: str, style: str = CANARY, dynamic: bool = False, old: bool = False) -> App:
    return App(name, ((name,),), style=style, dynamic=dynamic, old=old)


# Its last step waits until the round's last fault has struck, so that each fault meets a release.
ANCHOR = lone("anchor", old=True)
# These two are never released: a Rollout with a field that Sluice refuses, and an Application
# whose chart does not exist.
REFUSED = lone("refused", old=True)
LOST = "lost"


@dataclass(frozen=True)
class Release:
    """`stop` is where a check or a person stops it, and `due` what each wave runs afterwards.

    `awaited` means that a pipeline runs `sluice status --wait` for it.
    """

    app: App
    version: str
    due: tuple[str, ...]
    ending: Ending = Ending.GOOD
    stop: Place | None = None
    long_clean_up: bool = False
    awaited: bool = False

    def __str__(self) -> str:
        return f"{self.app.name} {self.version}"

    def checks(self) -> list[Place]:
        """Returns the checks that it must meet, in order."""
        checks = self.app.checks()
        return checks[: checks.index(self.stop) + 1] if self.stop else checks

    @property
    def command(self) -> str | None:
        """What a person does to it."""
        if self.ending in (Ending.CALLED_OFF, Ending.TAKEN_BACK):
            return "rollback"
        return "abort" if self.ending is Ending.ABORTED else None


def good_release(app: App, version: str) -> Release:
    return Release(app, version, (version,) * len(app.waves))


@dataclass
class Round:
    """One release of each app. A moment is how far its slow releases have come, from 0 to 1."""

    starts: list[tuple[float, Release]]
    faults: list[tuple[float, str]] = field(default_factory=list)
    mortal: bool = False

    @property
    def releases(self) -> list[Release]:
        return [release for _, release in self.starts]


def _a_set(
    name: str,
    production: int,
    source: Literal["registry", "git"],
    on_failure: str = "Rollback",
) -> App:
    later = [tuple(f"{name}-prod-{n}" for n in range(production))] if production else []
    return App(name, ((f"{name}-staging",), *later), source, on_failure=on_failure)


_ABORTED_FIRST = lone("docs")  # so that even a single round has a step to clean up
# The fewest apps with which one round has every kind of release
_CORE = (
    ANCHOR,
    replace(_a_set("shop", 1, "registry", "Halt"), old=True),
    replace(_a_set("blog", 1, "git"), old=True),
    replace(_a_set("cart", 0, "registry"), style="gatewayAPI"),
    lone("search", "nginx"),
    lone("feed", "traefik", dynamic=True),
    lone("login", BLUE_GREEN),
    _ABORTED_FIRST,
)
_MORE_SETS = (
    _a_set("mail", 2, "git"),
    replace(_a_set("chat", 1, "registry"), strategy="RollingUpdate", old=True),
    replace(_a_set("wiki", 1, "git", "Halt"), old=True),
    replace(_a_set("maps", 0, "git"), style="traefik"),
)
FEWEST_APPS = len(_CORE)


def cast(count: int) -> list[App]:
    """Of every eight apps past the core, one is a set while they last, and four have traffic."""
    apps, sets = list(_CORE), list(_MORE_SETS)
    styles = (CANARY, ROUTERS[0], CANARY, ROUTERS[1], BLUE_GREEN, CANARY, ROUTERS[2], CANARY)
    for number in range(count - len(apps)):
        turn, place = divmod(number, len(styles))
        style = styles[place]
        dynamic = style in ROUTERS and turn % 2 == 1
        web = lone(f"web-{number}", style, dynamic, old=style == CANARY and turn % 2 == 0)
        apps.append(sets.pop(0) if sets and place == 0 else web)
    return apps


def deal(
    rng: random.Random, releases: int, apps: list[App], rates: Mapping[str, float]
) -> list[Round]:
    """`rates` tells how often each fault strikes in a round."""
    writers = [_Writer(rng, app) for app in apps]
    rounds = [
        _round(rng, writers[: releases - done], number)
        for number, done in enumerate(range(0, releases, len(apps)), 1)
    ]
    mortal = max(1, round(len(rounds) * _MORTAL_SHARE))
    for each in rounds[:mortal]:
        each.mortal = True
    _deal_faults(rng, rounds[:mortal], rates)
    _deal_faults(rng, rounds[mortal:], {k: v for k, v in rates.items() if k != CONTROLLER_KILLED})
    return rounds


class _Writer:
    """Makes up one app's releases, and remembers what they leave."""

    def __init__(self, rng: random.Random, app: App) -> None:
        self.app = app
        self._rng = rng
        self._last = good_release(app, FIRST_VERSION)
        self._stable = FIRST_VERSION

    def write(self, version: str, ending: Ending, early: bool) -> Release:
        """An `early` release begins under the controller of the last release."""
        app, rng = self.app, self._rng
        # A Rollout keeps one old ReplicaSet, which must be the one to go back to.
        lacks_target = ending is Ending.TAKEN_BACK and self._last.ending is not Ending.GOOD
        if app == ANCHOR or lacks_target:
            ending = Ending.GOOD
        stops = self._stops(ending)
        stop = rng.choice(stops) if stops else None
        self._last = Release(
            app,
            version,
            self._due(version, ending, stop),
            ending,
            stop,
            long_clean_up=not early and (ending is Ending.ABORTED or rng.random() < 0.5),
            awaited=not early and (app in _CORE or rng.random() < 0.1),
        )
        if ending is Ending.GOOD:
            self._stable = version
        return self._last

    def _stops(self, ending: Ending) -> list[Place]:
        """A person stops a release where it can be kept waiting, which an analysis cannot."""
        checks = self.app.checks()
        if ending in (Ending.GOOD, Ending.TAKEN_BACK):
            return []
        if ending is Ending.FLAWED:
            return [place for place in checks if place[1] != "approval"]
        waiting = ("approval",) if self.app.style == BLUE_GREEN else ("smoke", "load", GATE)
        return [place for place in checks if place[1] in waiting]

    def _due(self, version: str, ending: Ending, stop: Place | None) -> tuple[str, ...]:
        waves = len(self.app.waves)
        if ending is Ending.GOOD:
            return (version,) * waves
        halts = ending in (Ending.FLAWED, Ending.ABORTED) and self.app.on_failure == "Halt"
        if not (stop and halts):
            return (self._stable,) * waves
        reached = 1 if stop[1] == GATE else stop[0]
        return (version,) * reached + self._last.due[reached:]


def _round(rng: random.Random, writers: list[_Writer], number: int) -> Round:
    """In the first round the old apps begin before the upgrade, so no person acts on them."""
    first = number == 1
    twists = (Ending.ABORTED, Ending.FLAWED, Ending.TAKEN_BACK, Ending.CALLED_OFF, Ending.FLAWED)
    free = [each for each in writers if not (first and each.app.old)]
    rng.shuffle(free)
    if first:
        free.sort(key=lambda each: each.app != _ABORTED_FIRST)
    twisted = free[: max(len(set(twists)), round(len(free) * 0.45))]
    endings = {each: twists[n % len(twists)] for n, each in enumerate(twisted)}
    starts = []
    for writer in writers:
        early = first and writer.app.old
        ending = Ending.FLAWED if early and rng.random() < 0.3 else Ending.GOOD
        release = writer.write(f"1.{number}.0", endings.get(writer, ending), early)
        at_once = early or writer.app.is_slow or writer.app == ANCHOR
        starts.append((0 if at_once else rng.uniform(0, 0.7), release))
    return Round(starts)


def _deal_faults(rng: random.Random, rounds: list[Round], rates: Mapping[str, float]) -> None:
    """Each fault strikes at least once, and about as often in one round as in another."""
    size = sum(min(1, len(each.starts) / _FULL_RATE_APPS) for each in rounds)
    for fault, rate in rates.items() if rounds else ():
        order = rng.sample(rounds, len(rounds))
        for number in range(math.ceil(rate * size)):
            # The cache is written to when new charts come, which is as a round begins.
            moment = 0 if fault == DISK_FULL else rng.uniform(0, 0.8)
            order[number % len(order)].faults.append((moment, fault))
