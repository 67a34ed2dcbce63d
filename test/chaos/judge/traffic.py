"""Promise 11: by the routes and Services, and by what became of real requests."""

from collections import Counter

from history import Entry
from plot import BLUE_GREEN, FIRST_VERSION, REPLICAS
from sluice_sandbox import Object

from .facts import HASH, Check, Facts, require

_CANARY_WEIGHT = "nginx.ingress.kubernetes.io/canary-weight"


class Traffic(Check):
    """Attributes: reached has each (Rollout, version) that a route has led to."""

    def __init__(self, facts: Facts, delay: float) -> None:
        super().__init__(facts)
        self.reached: set[tuple[str, str]] = set()
        self._delay = delay
        self._canary_weights: dict[str, int] = {}

    def after(self, entry: Entry) -> None:
        obj, name = entry.object, None
        if entry.kind == "failed request":
            self._refuse(obj)
        elif entry.kind == "ReplicaSet":
            name = self.facts.owner(entry)
        elif entry.kind == "Service":
            name = obj["spec"].get("selector", {}).get("app")
        elif weights := _weights(entry):
            name = next(iter(weights)).rpartition("-")[0]
            if f"{name}-canary" in weights:
                self._canary_weights[name] = 0 if entry.gone else weights[f"{name}-canary"]
        if name and name in self.facts.apps and self.facts.apps[name].has_traffic:
            self._check_shares(name)

    def _shares(self, name: str) -> Counter[str]:
        """Returns the percentage of the users' requests that each version is to get."""
        if self.facts.apps[name].style == BLUE_GREEN:
            sides = {"active": 100}
        else:
            canary = self._canary_weights.get(name, 0)
            sides = {"stable": 100 - canary, "canary": canary}
        shares: Counter[str] = Counter()
        for side, weight in sides.items():
            shares[self._selected(name, side)] += weight
        return +shares

    def _selected(self, name: str, side: str) -> str:
        service = self.facts.latest("Service", f"{name}-{side}")
        selector = service.get("spec", {}).get("selector", {})
        return self.facts.hashes[name].get(selector.get(HASH), "no one version")

    def _check_shares(self, name: str) -> None:
        trials = self.facts.trials[name]
        if all(version == FIRST_VERSION for version, each in trials.items() if each.given):
            return  # it is being installed
        for version, share in self._shares(name).items():
            needed, serving = round(share * REPLICAS / 100), trials[version].serving
            what = f"{name} {version}: has {share}% of the traffic"
            require(serving >= max(needed, 1), 11, f"{what}, and {serving} pods")
            self.reached.add((name, version))
        if self.facts.apps[name].style == BLUE_GREEN:
            version = self._selected(name, "preview")
            require(trials[version].serving, 11, f"{name} {version}: has the preview, and no pod")

    def _refuse(self, note: Object) -> None:
        """No lag excuses a failed request, but the reader must know where to look."""
        lag = f"the proxy was up to {note['lag']:.1f} s behind, of {self._delay:g} s allowed"
        if note["lag"] >= self._delay:
            lag += ". The machine is too busy: try fewer --apps or a longer --delay"
        require(False, 11, f"a request failed: {note['request']}; {lag}")


def _weights(entry: Entry) -> dict[str, int]:
    """Returns a route's weights by Service. Of NGINX's two Ingresses, only the canary's has one."""
    spec = entry.object.get("spec", {})
    if entry.kind == "HTTPRoute":
        backends = spec["rules"][0]["backendRefs"]
    elif entry.kind == "TraefikService":
        backends = spec["weighted"]["services"]
    elif entry.kind == "Ingress":
        weight = entry.object["metadata"].get("annotations", {}).get(_CANARY_WEIGHT, 0)
        service = spec["rules"][0]["http"]["paths"][0]["backend"]["service"]
        backends = [{"name": service["name"], "weight": int(weight)}]
    else:
        backends = []
    return {each["name"]: each["weight"] for each in backends}
