"""What is so in the cluster, and what the examiner has answered, as far as the history has come."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from history import Entry
from manifests import NAMESPACE
from plot import BLUE_GREEN, FIRST_VERSION, MEASUREMENTS, REFUSED, REPLICAS, SOAK_SECONDS, App
from sluice_sandbox import Object
from waiting import Finding

HASH = "rollouts-pod-template-hash"


def require(holds: object, promise: int, breach: str) -> None:
    if not holds:
        raise Finding(f"promise {promise}: {breach}")


def version_of(workload: Object) -> str:
    """Returns the tag of the image of a pod, or of a template's."""
    pod = workload["spec"].get("template", workload)
    image: str = pod["spec"]["containers"][0]["image"]
    return image.partition(":")[2]


@dataclass
class Trial:
    """How far one version has come in one Rollout, or in a set's gate."""

    passes: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    met: set[str] = field(default_factory=set)  # the checks that have passed, failed or are held
    hooks: set[str] = field(default_factory=set)  # those that have succeeded
    failed: bool = False
    given: bool = False
    wanted: int = 0
    present: int = 0
    serving: int = 0
    most_serving: int = 0

    def soaked(self, check: str, times: int, now: float) -> bool:
        passes = self.passes[check]
        return len(passes) >= times and now >= passes[times - 1] + SOAK_SECONDS

    def measured(self, check: str) -> bool:
        return len(self.passes[check]) >= MEASUREMENTS

    @property
    def promoted(self) -> bool:
        return self.most_serving == REPLICAS


class Facts:
    """Attributes: apps has each app under its own name and those of its Rollouts."""

    def __init__(self, apps: Iterable[App]) -> None:
        self.apps = {name: app for app in [*apps, REFUSED] for name in [app.name, *app.rollouts]}
        self.trials: dict[str, dict[str, Trial]] = defaultdict(lambda: defaultdict(Trial))
        self.hashes: dict[str, dict[str, str]] = defaultdict(dict)  # versions, by Rollout and hash
        self.commits: dict[str, str] = {}
        self._latest: dict[tuple[str, str], Object] = {}

    def latest(self, kind: str, name: str) -> Object:
        """Returns {} if there is no such object."""
        return self._latest.get((kind, name), {})

    def owner(self, entry: Entry) -> str | None:
        """Returns the Rollout whose label an object has."""
        metadata = entry.object.get("metadata", {})
        name = metadata.get("labels", {}).get("app")
        return name if name in self.apps and metadata["namespace"] == NAMESPACE else None

    def version(self, revision: str) -> str:
        return self.commits.get(revision, revision)

    def runs(self, name: str, version: str) -> bool:
        return self.trials[name][version].serving == REPLICAS

    def pods_earned(self, name: str, version: str, now: float) -> int:
        trial = self.trials[name][version]
        if version == FIRST_VERSION:
            return REPLICAS
        if self.apps[name].style == BLUE_GREEN:
            return REPLICAS if trial.passes["approval"] else 1
        if not trial.soaked("errors", MEASUREMENTS, now):
            return 1
        return REPLICAS if trial.passes["load"] else 2

    def learn(self, entry: Entry) -> None:
        obj, name = entry.object, self.owner(entry)
        if entry.kind == "check":
            self._learn_check(obj)
        elif entry.kind == "commit":
            self.commits[obj["id"]] = obj["version"]
        elif entry.kind == "ReplicaSet" and name:
            self._learn_replica_set(name, entry)
        elif entry.kind == "Job" and name and obj["status"].get("succeeded"):
            self.trials[name][obj["metadata"]["labels"]["version"]].hooks.add(hook_of(obj))
        elif entry.kind == "Rollout":
            self.trials[obj["metadata"]["name"]][version_of(obj)].given = True

        if "metadata" in obj and entry.kind != "Event":
            self._latest[entry.kind, obj["metadata"]["name"]] = obj
            if entry.gone:
                del self._latest[entry.kind, obj["metadata"]["name"]]

    def _learn_check(self, note: Object) -> None:
        trial = self.trials[note["subject"]][note["version"]]
        if note["verdict"] == "passed":
            trial.passes[note["check"]].append(note["at"])
        if note["verdict"] in ("passed", "failed", "held"):
            trial.met.add(note["check"])
        trial.failed |= note["verdict"] == "failed"

    def _learn_replica_set(self, name: str, entry: Entry) -> None:
        obj = entry.object
        self.hashes[name][obj["metadata"]["labels"][HASH]] = version_of(obj)
        trial = self.trials[name][version_of(obj)]
        trial.wanted = 0 if entry.gone else obj["spec"]["replicas"]
        trial.present = 0 if entry.gone else obj["status"].get("replicas", 0)
        trial.serving = min(trial.wanted, obj["status"].get("availableReplicas", 0))
        trial.most_serving = max(trial.most_serving, trial.serving)


def hook_of(job: Object) -> str:
    hook: str = job["metadata"]["annotations"]["argocd.argoproj.io/hook"]
    return hook


class Check:
    """One subject of the judge. It sees each entry before the facts have it, and again after."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def before(self, entry: Entry) -> None:
        pass

    def after(self, entry: Entry) -> None:
        pass
