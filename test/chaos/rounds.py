"""Plays rounds of releases side by side, and strikes their faults meanwhile."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from functools import partial

from controller import Tail, check_no_report
from examiner import Examiner
from faults import FAULTS, Stage
from history import History
from judge import Judge
from judge.level import Footprint, check_silence
from plot import REFUSED, Release, Round
from team import Team
from visitors import Visitors
from waiting import Finding, comes_true

UPGRADE = "upgrade"
_STAGGER_SECONDS = 0.15  # for each release of a round
_WEIGHT_OF_AN_END = 3  # in checks: after its last check, a release with traffic is half over


class Player:
    def __init__(
        self,
        stage: Stage,
        team: Team,
        examiner: Examiner,
        history: History,
        judge: Judge,
        visitors: Visitors,
    ) -> None:
        self._stage = stage
        self._team = team
        self._examiner = examiner
        self._history = history
        self._judge = judge
        self._visitors = visitors
        self._log = Tail(stage.controller.log)
        self._stories: list[Future[None]] = []
        self._ended: set[Release] = set()
        self._upgraded = False

    def install(self) -> None:
        """Installs the old apps. The others come after the upgrade, among the first faults."""
        apps = [REFUSED, *(app for app in self._stage.apps if app.old)]
        with self._side_by_side([partial(self._team.install, app) for app in apps]):
            pass

    def play(self, round_: Round, upgrade: Callable[[], None] | None) -> Counter[str]:
        """Returns the faults of which there is evidence."""
        struck: Counter[str] = Counter()
        self._upgraded = not upgrade
        self._examiner.anchored = True
        with self._side_by_side([partial(self._tell, round_, *each) for each in round_.starts]):
            if upgrade:
                struck[UPGRADE] += self._upgrade(round_, upgrade)
            for moment, fault in sorted(round_.faults):
                self._wait(partial(self._has_come, moment, round_))
                if moment > 0:  # or each fault would come just after one of the examiner's answers
                    time.sleep(self._stage.rng.uniform(0, 0.5))
                self._history.note("fault", name=fault)
                struck[fault] += FAULTS[fault].strike(self._stage)
            self._examiner.anchored = False
        return struck

    def finish(self, releases: list[Release], quiet: float) -> None:
        """Waits for the last clean-ups, and then for `quiet` seconds without a write."""
        self._team.end_clean_ups()
        outstanding = partial(self._judge.outstanding, releases)
        self._wait(lambda: not outstanding(), outstanding)

        def listen() -> list[str]:
            audit = self._stage.controller.audit()
            time.sleep(quiet)
            return audit.writes()

        check_silence(listen)
        self.check()

    def footprint(self) -> Footprint:
        """The least of each figure for a while, since polls of the sources come and go."""
        samples = []
        for _ in range(15):
            samples.append(astuple(self._stage.controller.footprint()))
            time.sleep(0.1)
        return Footprint(*map(min, zip(*samples, strict=True)))

    def check(self) -> None:
        """Fails if a promise has been broken up to this moment."""
        self._visitors.report_failures()
        self._history.catch_up()
        self._check_so_far()

    def _tell(self, round_: Round, moment: float, release: Release) -> None:
        if not release.app.old:
            self._team.wait_until(lambda: self._upgraded)
        time.sleep(random.uniform(0, _STAGGER_SECONDS * len(round_.starts)))
        self._team.install(release.app)
        self._team.wait_until(lambda: self._has_come(moment, round_))
        self._team.release(release)
        self._ended.add(release)

    def _upgrade(self, round_: Round, upgrade: Callable[[], None]) -> bool:
        """It comes once the old sets are under way. Returns whether it met a release."""
        sets = [each for each in round_.releases if each.app.old and each.app.source]
        checks = self._stage.rng.randint(1, len(sets))
        self._wait(lambda: sum(map(self._checks_met, sets)) >= checks)
        self._history.note("fault", name=UPGRADE)
        upgrade()
        self._upgraded = True
        return any(each not in self._ended for each in round_.releases if each.app.old)

    @contextmanager
    def _side_by_side(self, stories: list[Callable[[], None]]) -> Iterator[None]:
        with ThreadPoolExecutor(len(stories)) as pool:
            self._stories = [pool.submit(story) for story in stories]
            try:
                yield
                self._wait(lambda: all(story.done() for story in self._stories))
                self.check()
            except BaseException:
                self._team.dismiss()
                raise

    def _wait(
        self, condition: Callable[[], bool], obstacles: Callable[[], list[str]] = list
    ) -> None:
        def sound_and_true() -> bool:
            self._visitors.report_failures()
            self._check_so_far()
            return condition()

        if not comes_true(sound_and_true):
            stuck = [f"{release}: {why}" for release, why in self._team.waiting.copy().items()]
            raise Finding("\n  ".join(["releases did not end right:", *stuck, *obstacles()]))

    def _check_so_far(self) -> None:
        controller = self._stage.controller
        controller.check_sound()
        self._history.check_following()
        self._judge.check()
        log = self._log.read()
        check_no_report(log)
        self._judge.check_discreet(log, "the controller's log")
        self._judge.check_discreet(controller.arguments(), "a program's arguments")
        for story in self._stories:
            if story.done():
                story.result()

    def _has_come(self, moment: float, round_: Round) -> bool:
        slow = [each for each in round_.releases if each.app.is_slow]
        whole = sum(len(each.checks()) + _WEIGHT_OF_AN_END for each in slow)
        done = sum(
            self._checks_met(each) + _WEIGHT_OF_AN_END * (each in self._ended) for each in slow
        )
        return done >= moment * whole

    def _checks_met(self, release: Release) -> int:
        return sum(self._judge.has_met(release, place) for place in release.checks())
