"""Finds the key that a misspelt one was meant to be."""

from __future__ import annotations

from collections.abc import Iterable

_MAX_KEY_LENGTH = 64


def _edits(a: str, b: str) -> int:
    """How many letters must be added, dropped, changed, or swapped with their neighbour."""
    rows = [[i + k for k in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for k in range(1, len(b) + 1):
            changed = rows[i - 1][k - 1] + (a[i - 1] != b[k - 1])
            rows[i][k] = min(rows[i - 1][k] + 1, rows[i][k - 1] + 1, changed)
            if i > 1 and k > 1 and a[i - 1] == b[k - 2] and a[i - 2] == b[k - 1]:
                rows[i][k] = min(rows[i][k], rows[i - 2][k - 2] + 1)
    return rows[-1][-1]


def nearest(key: str, known: Iterable[str]) -> str | None:
    """A key is near if a third of its letters at most differ, or if one name begins the other."""
    if len(key) > _MAX_KEY_LENGTH:
        return None
    near = {}
    for name in known:
        shorter, longer = sorted((key.lower(), name.lower()), key=len)
        count = _edits(shorter, longer)
        if count * 3 <= len(name) or (len(shorter) >= 3 and longer.startswith(shorter)):
            near[name] = count
    return min(near, key=near.__getitem__, default=None)
