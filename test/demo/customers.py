"""Production's customers: real requests through Traefik, and what became of them."""

import time

from sluice_sandbox import Load

Split = dict[str, float]

_MEASURE_EVERY = 1.0  # seconds
_REQUESTS = 200  # in one measurement
_NOISE = 2  # percentage points


class Customers:
    """Attributes: split is the last one that held for two measurements, and so is no mix of two."""

    def __init__(self, proxy: str, host: str) -> None:
        self.load = Load(proxy, host)
        self.split: Split = {}
        self._last: Split = {}
        self._due = 0.0
        self._reported = 0

    def are_served(self) -> bool:
        return bool(self.load.probe().version)

    def describe_split(self) -> str:
        """Measures again, if that is due."""
        if time.monotonic() >= self._due:
            before, self._last = self._last, self.load.measure(_REQUESTS)
            self._due = time.monotonic() + _MEASURE_EVERY
            if alike(before, self._last) and not alike(self.split, self._last):
                self.split = self._last
        shares = ", ".join(f"{share:g}% to {version}" for version, share in self.split.items())
        return shares and f"measured {shares}"

    @property
    def lost(self) -> int:
        """How many requests have reached no pod."""
        return sum(not failure.version for failure in self.load.failures)

    def report(self) -> str:
        """Says what became of the requests since the last report."""
        answers = self.load.answers[self._reported :]
        self._reported += len(answers)
        causes = [answer.version for answer in answers if answer.failed]
        text = f"{len(causes)} of {len(answers):,} requests to production failed"
        for cause in sorted(set(causes)):
            how = f"were errors of {cause} itself" if cause else "reached no pod"
            text += f"; {causes.count(cause)} {how}"
        return text


def alike(one: Split, other: Split) -> bool:
    return one.keys() == other.keys() and all(abs(one[v] - other[v]) <= _NOISE for v in one)
