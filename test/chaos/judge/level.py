"""Promise 7: the controller does not grow, and falls silent."""

from collections.abc import Callable
from dataclasses import dataclass

from .facts import require

LEAST_ROUNDS = 6
# How far each figure may rise. Which releases are bad, and so what is cached, differs by round.
_SLACK = {
    "heap_kib": 1.05,
    "resident_kib": 1.1,
    "series": 1.1,
    "descriptors": 1,
    "threads": 1,
    "children": 1,
    "grpc_threads": 1.5,  # its pools gain a thread at a busy moment, and keep it
}
_QUIET_TRIES = 3


@dataclass(frozen=True)
class Footprint:
    heap_kib: int
    resident_kib: int  # without the program's own files
    series: int
    descriptors: int
    threads: int
    children: int
    grpc_threads: int

    def __str__(self) -> str:
        memory = f"heap {self.heap_kib} KiB, resident {self.resident_kib} KiB, {self.series} series"
        threads = f"{self.threads} threads and {self.grpc_threads} of gRPC's"
        return f"{memory}, {self.descriptors} descriptors, {threads}, {self.children} children"


def check_level(footprints: list[Footprint], sanitized: bool) -> list[str]:
    """The last two rounds may not both end above the first three. Returns the figures compared."""
    # A sanitizer keeps freed memory, and a record of each stack and thread that it has seen.
    figures = [figure for figure in _SLACK if not (sanitized and figure == "resident_kib")]
    for figure in figures:
        values = [getattr(each, figure) for each in footprints]
        level = min(values[-2:]) <= max(values[:3]) * _SLACK[figure]
        require(level, 7, f"the controller's {figure} grew: {values}")
    return figures


def check_silence(listen: Callable[[], list[str]]) -> None:
    """listen() waits, and returns the writes meanwhile. Events may be late, but must end."""
    for _ in range(_QUIET_TRIES):
        if not (writes := listen()):
            return
    require(False, 7, "\n  ".join(["the controller goes on writing:", *writes[:10]]))
