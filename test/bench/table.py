"""The benchmarks' results, as a Markdown table."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from contenders import Contender

Figures = dict[str, float]
# Makes a cell from the medians of its row, which are given by column.
Derivation = Callable[[Figures], float | None]


class Table:
    """A column for each thing that is measured, a row for each figure, and medians in the cells."""

    def __init__(self) -> None:
        self.runs: dict[str, list[Figures]] = defaultdict(list)

    def medians(self, row: str) -> Figures:
        return {
            column: statistics.median(each[row] for each in runs)
            for column, runs in self.runs.items()
            if row in runs[0]
        }

    def print(self, derived: Mapping[str, Derivation]) -> None:
        def line(*cells: str) -> None:
            print("|", " | ".join(cells), "|")

        line("Measure", *self.runs, *derived)
        print("|---" * (1 + len(self.runs) + len(derived)) + "|")
        for row in dict.fromkeys(row for runs in self.runs.values() for row in runs[0]):
            medians = self.medians(row)
            cells = [*map(medians.get, self.runs), *(each(medians) for each in derived.values())]
            line(row, *map(_text, cells))
        line("Runs", *(str(len(runs)) for runs in self.runs.values()), *[""] * len(derived))


def growth(medians: Figures) -> float | None:
    """The last column over the first."""
    values = list(medians.values())
    return values[-1] / values[0] if len(values) > 1 and values[0] else None


def against_the_better(
    ours: Sequence[Contender], peers: Sequence[Contender]
) -> dict[str, Derivation]:
    """A column for each of ours: its figure over the lowest of the peers', row by row."""

    def ratio(name: str) -> Derivation:
        def derive(medians: Figures) -> float | None:
            best = min((medians[peer.name] for peer in peers if peer.name in medians), default=0)
            return medians[name] / best if best and name in medians else None

        return derive

    return {f"{each.name} against the better": ratio(each.name) for each in ours if peers}


def _text(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
