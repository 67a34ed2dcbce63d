"""Follows a history, and finds the first moment at which a promise was broken.

The judge goes by the ReplicaSets, Services and routes, and by what the examiner, the people and the
proxy noted. What Sluice says of its own progress is only ever a claim to be checked.
"""

import threading
from collections import Counter
from collections.abc import Iterable

from examiner import LONG_CLEAN_UP_SECONDS
from history import Entry
from plot import BLUE_GREEN, CANARY, GATE, ROUTERS, App, Ending, Place, Release, good_release
from sluice_sandbox.load import clock
from waiting import Finding

from . import endings
from .clean_ups import CleanUps
from .facts import Facts
from .statuses import Statuses
from .steps import Steps
from .stillness import Stillness
from .traffic import Traffic
from .waves import Waves

_LONG_CLEAN_UP = "with a long clean-up"
_RANDOM_CHART = "of a chart with random values and hooks"
_AWAITED = "awaited by a pipeline"
_DYNAMIC = "with dynamicStableScale"
KINDS = (
    *(CANARY, *ROUTERS, _DYNAMIC, BLUE_GREEN, "from registry", "from git", _RANDOM_CHART),
    *(*(each.value for each in Ending), _LONG_CLEAN_UP, _AWAITED),
)


class Judge:
    """Threads may share it, and hold `lock` while they read `facts`."""

    def __init__(self, apps: Iterable[App], delay: float) -> None:
        self.lock = threading.RLock()
        self.facts = facts = Facts(apps)
        self._clean_ups = CleanUps(facts)
        self._statuses = Statuses(facts)
        self._traffic = Traffic(facts, delay)
        self._checks = (
            *(Stillness(facts), Waves(facts), Steps(facts)),
            *(self._clean_ups, self._statuses, self._traffic),
        )
        self._exits: dict[tuple[str, str], int] = {}
        self._breach: str | None = None

    def read(self, entry: Entry) -> None:
        with self.lock:
            try:
                for check in self._checks:
                    check.before(entry)
                self.facts.learn(entry)
                for check in self._checks:
                    check.after(entry)
            except Finding as finding:
                self._breach = self._breach or f"at {clock(entry.seen_at)}, {finding}"
            if entry.kind == "exit":
                note = entry.object
                self._exits[note["subject"], note["version"]] = note["status"]

    def check(self) -> None:
        """Fails if a promise has been broken so far."""
        if self._breach:
            raise Finding(self._breach)

    def check_discreet(self, text: str, where: str) -> None:
        with self.lock:
            self._statuses.check_discreet(text, where)

    def has_met(self, release: Release, place: Place) -> bool:
        """Tells whether the check has passed or failed the release, or holds it."""
        wave, check = place
        subjects = [release.app.name] if check == GATE else release.app.waves[wave]
        with self.lock:
            return any(check in self.facts.trials[each][release.version].met for each in subjects)

    def unfinished(self, release: Release) -> str | None:
        """Returns what keeps a release from having ended right. Its clean-ups may go on."""
        with self.lock:
            pods = endings.wrong_pods(self.facts, release)
            if pods and any(each.is_cleaning for each in self._clean_ups.of(release)):
                return f"promise 1: the pods wait for a plugin's clean-up: {pods}"
            status = endings.wrong_status(self.facts, release)
            return status or (pods and f"promise 2: {pods}")

    def not_green(self, release: Release) -> str | None:
        """Returns what its status says, unless that is Healthy on its version."""
        with self.lock:
            return endings.wrong_status(self.facts, good_release(release.app, release.version))

    def outstanding(self, releases: Iterable[Release]) -> list[str]:
        """Returns what keeps the run from having ended right."""
        with self.lock:
            problems = [endings.wrong_bystanders(self.facts)]
            for each in releases:
                problems += [self._clean_ups.owed(each), self._wrong_exit(each)]
            return [each for each in problems if each]

    def kinds(self, releases: Iterable[Release]) -> Counter[str]:
        """Counts the KINDS that the history shows, among releases that have ended right."""
        with self.lock:
            return Counter(kind for each in releases for kind in self._kinds_of(each))

    def _wrong_exit(self, release: Release) -> str | None:
        status = self._exits.get((release.app.name, release.version), 0)
        if status and not release.stop:
            return f"promise 9: `sluice status --wait` of {release} failed, and the release did not"
        return None

    def _kinds_of(self, release: Release) -> list[str]:
        app, kinds = release.app, [release.ending.value]
        if not app.has_traffic or (app.rollouts[0], release.version) in self._traffic.reached:
            kinds += [app.style, *[_DYNAMIC] * app.dynamic]
        elif app.style == BLUE_GREEN and release.stop:  # it was stopped in its preview
            kinds.append(app.style)
        if app.source:
            kinds.append(f"from {app.source}")
        if app.source and self.facts.latest("Secret", app.rollouts[0]):
            kinds.append(_RANDOM_CHART)
        longest = max((each.clean_up_took or 0 for each in self._clean_ups.of(release)), default=0)
        if longest >= LONG_CLEAN_UP_SECONDS - 1:  # the notes come a moment after the answers
            kinds.append(_LONG_CLEAN_UP)
        if (app.name, release.version) in self._exits:
            kinds.append(_AWAITED)
        return kinds


def check_came_about(wanted: Iterable[str], counts: Counter[str], what: str) -> None:
    if missed := [each for each in wanted if not counts[each]]:
        raise Finding(f"there is no evidence of these {what}: {', '.join(missed)}")
