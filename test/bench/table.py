"""The benchmarks' results, as a Markdown table."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable

Figures = dict[str, float]


class Table:
    """A column for each thing that is measured, a row for each figure, and medians in the cells."""

    def __init__(self) -> None:
        self.runs: dict[str, list[Figures]] = defaultdict(list)

    def add(self, column: str, figures: Figures) -> None:
        self.runs[column].append(figures)
        print(f"{column}, run {len(self.runs[column])}: {figures}", file=sys.stderr, flush=True)

    def print(self, last: str, derive: Callable[[Figures], float | None]) -> None:
        """The column `last` is derived from each row's medians, which are given by column."""
        print("| |", " | ".join([*self.runs, last]), "|")
        print("|---" * (len(self.runs) + 2) + "|")
        for row in next(iter(self.runs.values()))[0]:
            medians = {
                column: statistics.median(each[row] for each in runs)
                for column, runs in self.runs.items()
                if row in runs[0]
            }
            cells = [*map(medians.get, self.runs), derive(medians)]
            print(f"| {row} |", " | ".join(map(_text, cells)), "|")


def growth(medians: Figures) -> float | None:
    """The last column over the first."""
    first, *_, last = medians.values()
    return last / first if first else None


def _text(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
