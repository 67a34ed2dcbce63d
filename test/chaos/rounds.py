"""Plays rounds of releases and faults, and judges each when it has come to rest."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from functools import partial

import promises
from controller import Footprint
from examiner import Examiner
from faults import FAULTS, Stage
from plot import FIRST_VERSION, App, Release, Round
from team import Team
from waiting import Finding, comes_true

_QUIET_TRIES = 3


class Player:
    def __init__(self, stage: Stage, team: Team, examiner: Examiner, apps: list[App]) -> None:
        self._stage = stage
        self._team = team
        self._examiner = examiner
        self._apps = apps

    def install(self) -> None:
        """Gives each app its first version, which meets no check and no fault."""
        releases = [Release(app, FIRST_VERSION) for app in self._apps]
        for release in releases:
            self._team.start(release)
        self._wait(lambda: not self._team.unfinished(releases), releases)

    def play(self, round_: Round) -> Counter[str]:
        """Returns the faults that struck while a release was under way."""
        struck: Counter[str] = Counter()
        releases = round_.releases
        cues: list[tuple[float, Release | str]] = [*round_.starts, *round_.faults]
        # Releases start on other threads, so that a fault can meet their start too.
        with ThreadPoolExecutor() as pool:
            starts = []
            for moment, cue in sorted(cues, key=lambda cue: cue[0]):
                self._wait(partial(self._has_come, moment, releases), releases)
                if isinstance(cue, Release):
                    starts.append(pool.submit(self._team.start, cue))
                    continue
                if moment > 0:  # or each fault would come just after one of the examiner's answers
                    time.sleep(self._stage.rng.uniform(0, 0.5))
                if self._team.unfinished(releases):
                    struck[cue] += FAULTS[cue].strike(self._stage)
            for start in starts:
                start.result()
        self._wait(lambda: not self._team.unfinished(releases), releases)
        self.check(releases)
        return struck

    def await_silence(self, seconds: float) -> None:
        """An event or a clean-up may still come after a release's end, but not for ever."""
        controller = self._stage.controller
        for _ in range(_QUIET_TRIES):
            before = len(controller.writes())
            time.sleep(seconds)
            if not (writes := controller.writes()[before:]):
                return
        raise Finding("\n  ".join(["the controller goes on writing:", *writes[:10]]))

    def footprint(self) -> Footprint:
        """The least of each figure for a while, since polls of the sources come and go."""
        samples = []
        for _ in range(15):
            samples.append(astuple(self._stage.controller.footprint()))
            time.sleep(0.1)
        return Footprint(*map(min, zip(*samples, strict=True)))

    def check(self, releases: list[Release]) -> None:
        """Fails unless the releases have ended right, and no promise has been broken so far."""
        history = self._stage.history
        history.catch_up()
        promises.check(history.entries[:], self._apps)
        if problems := self._team.unfinished(releases):
            raise Finding("\n  ".join(["releases did not end right:", *problems]))

    def _wait(self, condition: Callable[[], bool], releases: list[Release]) -> None:
        def sound_and_true() -> bool:
            self._stage.controller.check_sound()
            return condition()

        if not comes_true(sound_and_true):
            self.check(releases)  # which says what is stuck
            raise Finding("releases ended without having met all their checks")

    def _has_come(self, moment: float, releases: list[Release]) -> bool:
        checks = [
            (release.app.name, release.version, *check)
            for release in releases
            if release.app.source
            for check in release.checks()
        ]
        return sum(check in self._examiner.judged for check in checks) >= moment * len(checks)
