"""Replays a history, and fails at the first moment at which a promise was broken.

It goes by the ReplicaSets, and by what the examiner was asked and answered. What Sluice says of its
own progress counts for nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from history import Entry
from plot import FIRST_VERSION, GATE, MEASUREMENTS, REPLICAS, SOAK_SECONDS, App
from sluice_sandbox import Object
from waiting import Finding


def check(entries: Iterable[Entry], apps: Iterable[App]) -> None:
    replay = _Replay(apps)
    for entry in entries:
        if entry.kind == "Note":
            replay.note(entry.object)
        elif entry.kind == "ReplicaSet":
            replay.replica_set(entry.object, entry.seen_at)
        elif entry.kind == "Rollout":
            replay.rollout(entry.object)


def version_of(workload: Object) -> str:
    image: str = workload["spec"]["template"]["spec"]["containers"][0]["image"]
    return image.partition(":")[2]


@dataclass
class _Trial:
    """How far one version has come in one Rollout, or in a set's gate."""

    passes: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failed: bool = False
    given: bool = False
    wanted: int = 0
    serving: int = 0
    most_serving: int = 0

    def soaked(self, check: str, times: int, now: float) -> bool:
        passes = self.passes[check]
        return len(passes) >= times and now >= passes[times - 1] + SOAK_SECONDS

    def pods_earned(self, now: float) -> int:
        if not self.soaked("errors", MEASUREMENTS, now):
            return 1
        return REPLICAS if self.passes["load"] else 2

    @property
    def promoted(self) -> bool:
        return self.most_serving == REPLICAS


class _Replay:
    def __init__(self, apps: Iterable[App]) -> None:
        self._trials: dict[str, dict[str, _Trial]] = defaultdict(lambda: defaultdict(_Trial))
        self._versions: dict[tuple[str, str], str] = {}  # by Rollout and hash
        self._apps: dict[str, App] = {}
        for app in apps:
            self._apps |= dict.fromkeys([app.name, *(n for wave in app.waves for n in wave)], app)

    def note(self, note: Object) -> None:
        subject, version, check = note["subject"], note["version"], note["check"]
        trial = self._trials[subject][version]
        if check == GATE:
            first = [self._trials[name][version] for name in self._apps[subject].waves[0]]
            due = all(each.promoted and each.soaked("load", 1, note["at"]) for each in first)
        elif check == "smoke":
            due = trial.most_serving >= 1
        elif check == "errors":
            due = bool(trial.passes["smoke"])
        else:
            due = trial.most_serving >= 2
        _require(due, f"{subject} {version}: `{check}` was asked before its turn")
        if note["verdict"] == "passed":
            trial.passes[check].append(note["at"])
        trial.failed |= note["verdict"] == "failed"

    def replica_set(self, obj: Object, seen_at: float) -> None:
        labels, version = obj["metadata"]["labels"], version_of(obj)
        name, wanted = labels["app"], obj["spec"]["replicas"]
        self._versions[name, labels["rollouts-pod-template-hash"]] = version
        trials = self._trials[name]
        trial = trials[version]
        if version != FIRST_VERSION and wanted > trial.wanted:
            _require(not trial.failed, f"{name} {version}: got more pods after it had failed")
            earned = trial.pods_earned(seen_at)
            _require(wanted <= earned, f"{name} {version}: got {wanted} pods, and earned {earned}")
        trial.wanted = wanted
        trial.serving = min(wanted, obj["status"].get("availableReplicas", 0))
        trial.most_serving = max(trial.most_serving, trial.serving)

        serving = sum(each.serving for each in trials.values())
        _require(
            serving >= REPLICAS or not trials[FIRST_VERSION].promoted,
            f"{name}: was left with {serving} pods",
        )
        pods = sum(each.wanted for each in trials.values())
        _require(pods <= REPLICAS + 1, f"{name}: surged to {pods} pods")

    def rollout(self, obj: Object) -> None:
        name, version = obj["metadata"]["name"], version_of(obj)
        stable = self._versions.get((name, obj.get("status", {}).get("stableRS")), FIRST_VERSION)
        _require(
            stable == FIRST_VERSION or self._trials[name][stable].promoted,
            f"{name} {stable}: became stable without having run in full",
        )
        if version != FIRST_VERSION and not self._trials[name][version].given:
            self._check_turn(name, version)
        self._trials[name][version].given = True

    def _check_turn(self, name: str, version: str) -> None:
        app = self._apps[name]
        if name not in app.waves[0]:
            passed = self._trials[app.name][version].passes[GATE]
            _require(bool(passed), f"{name}: got {version} before the gate had passed")
        for other in (other for wave in app.waves for other in wave):
            trial = self._trials[other][version]
            _require(
                trial.promoted or not trial.given, f"{name}: got {version} while {other} tried it"
            )


def _require(promise: bool, breach: str) -> None:
    if not promise:
        raise Finding(breach)
