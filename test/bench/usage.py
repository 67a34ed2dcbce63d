"""What some processes, and all that they start, use of the machine."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

_GLANCE = 0.02  # seconds; helm runs for several times as long
_SAMPLE = 0.5  # seconds
_FORKED = 1.0  # seconds
_NO_EXEC_YET = 0x40  # PF_FORKNOEXEC
# Fields of /proc/PID/stat, counted from the one after the name.
_PARENT, _FLAGS, _OWN_TICKS, _ALL_TICKS = 1, 6, slice(11, 13), slice(11, 15)


class Usage:
    """Follows the processes `roots` and their descendants until stop().

    Memory is proportional set size, so that a library that two processes share counts once.

    Attributes:
        peak_mib: the most that all have held at one time.
        roots_peak_mib: the same, of the roots alone.
    """

    def __init__(self, roots: Iterable[int]) -> None:
        self.peak_mib = 0.0
        self.roots_peak_mib = 0.0
        self._roots = set(roots)
        self._members = dict.fromkeys(self._roots, 0.0)  # when each was first seen
        self._strangers: set[int] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def cpu_seconds(self) -> float:
        """Children that have ended count too: the kernel adds their time to their parent's."""
        return _seconds(self._family(), _ALL_TICKS)

    def roots_cpu_seconds(self) -> float:
        return _seconds(self._roots, _OWN_TICKS)

    def resident_mib(self) -> float:
        """An upper bound for the processes that still run: the sum of each one's own peak."""
        return sum(_mib(_read(pid, "status"), "VmHWM") for pid in self._family())

    def _follow(self) -> None:
        """A sample is costly, so a cheap glance at private memory says when a peak is near."""
        most_private, sampled_at = 0.0, 0.0
        while not self._stopped.wait(_GLANCE):
            holders = list(self._holders())
            private = sum(_mib(_read(pid, "status"), "RssAnon") for pid in holders)
            if private <= most_private * 1.01 and time.monotonic() - sampled_at < _SAMPLE:
                continue
            sample = {pid: _read(pid, "smaps_rollup") for pid in holders}
            sizes = {pid: _mib(text, "Pss") for pid, text in sample.items()}
            of_roots = sum(sizes.get(pid, 0) for pid in self._roots)
            self.peak_mib = max(self.peak_mib, sum(sizes.values()))
            self.roots_peak_mib = max(self.roots_peak_mib, of_roots)
            # The sample may have come too late for what the glance saw.
            private = sum(_mib(text, "Anonymous") for text in sample.values())
            most_private, sampled_at = max(most_private, private), time.monotonic()

    def _holders(self) -> Iterator[int]:
        """Leaves out a child that is about to exec. After vfork it shows its parent's memory."""
        for pid, seen_at in self._family().items():
            is_new = time.monotonic() - seen_at < _FORKED
            if not is_new or ((stat := _stat(pid)) and not int(stat[_FLAGS]) & _NO_EXEC_YET):
                yield pid

    def _family(self) -> dict[int, float]:
        """Looks only at processes that are new, so a member stays one when its parent ends."""
        with self._lock:
            alive = {int(name) for name in os.listdir("/proc") if name.isdigit()}
            self._strangers &= alive
            members = {pid: seen_at for pid, seen_at in self._members.items() if pid in alive}
            new = alive - self._strangers - members.keys()
            parents = {pid: int(stat[_PARENT]) for pid in new if (stat := _stat(pid))}
            while children := [pid for pid in new if parents.get(pid) in members]:
                members |= dict.fromkeys(children, time.monotonic())
                new.difference_update(children)
            self._strangers |= new
            self._members = members
            return members


def _read(pid: int, file: str) -> str:
    """Empty if the process has ended."""
    with suppress(OSError), open(f"/proc/{pid}/{file}", "rb", buffering=0) as handle:
        return handle.read().decode(errors="replace")
    return ""


def _stat(pid: int) -> list[str]:
    return _read(pid, "stat").rpartition(")")[2].split()


def _seconds(pids: Iterable[int], fields: slice) -> float:
    ticks = sum(int(field) for pid in pids for field in _stat(pid)[fields])
    return ticks / os.sysconf("SC_CLK_TCK")


def _mib(text: str, label: str) -> float:
    words = text.partition(f"\n{label}:")[2].split(maxsplit=1)
    return int(words[0]) / 1024 if words else 0
