"""The Kubernetes object that a call is about."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Resource:
    """The Rollout, ApplicationSet or AnalysisRun that a call is about."""

    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    object: dict[str, Any] = field(default_factory=dict)
