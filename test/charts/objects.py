"""What a cluster holds, and how two clusters differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from sluice_sandbox import Object

Field = tuple[str | int, ...]
Fields = dict[Field, object]

# What Helm, Sluice and Kubernetes note about an object for their own use.
_BOOKKEEPING = re.compile(
    r"status\b.*"
    r"|metadata\.(name|uid|resourceVersion|generation|creationTimestamp|managedFields\b.*)"
    r"|metadata\.labels\.app\.kubernetes\.io/managed-by"
    r"|metadata\.annotations\.(meta\.helm\.sh/.*|argocd\.argoproj\.io/tracking-id|sluice\.dev/.*"
    r"|deployment\.kubernetes\.io/revision|deprecated\.daemonset\.template\.generation)"
    r"|.*[.](batch\.kubernetes\.io/)?controller-uid"
)
# What the API server chooses, unless the chart does.
_ALLOCATED = re.compile(
    r"spec\.(clusterIP|clusterIPs\.\d+|healthCheckNodePort|ports\.\d+\.nodePort)"
)
_ABSENT = object()


class Key(NamedTuple):
    kind: str
    name: str
    namespace: str
    group: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


Snapshot = dict[Key, Object]


def key_of(obj: Object) -> Key:
    metadata, group = obj["metadata"], obj["apiVersion"].rpartition("/")[0]
    return Key(obj["kind"], metadata.get("name", ""), metadata.get("namespace") or "", group)


def is_hook(obj: Object) -> bool:
    return "helm.sh/hook" in (obj["metadata"].get("annotations") or {})


def _dotted(path: Field) -> str:
    return ".".join(map(str, path))


def _leaves(value: object, path: Field = ()) -> Iterator[tuple[Field, object]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _fields(obj: Object) -> Fields:
    """A Secret's stringData is listed as the data that it becomes."""
    return {
        ("data", *path[1:]) if path[0] == "stringData" else path: value
        for path, value in _leaves(obj)
        if not _BOOKKEEPING.fullmatch(_dotted(path))
    }


@dataclass
class Randomness:
    """What differs between two renders of one chart by Helm. Objects go by kind and name."""

    rendered: dict[tuple[str, str], Fields] = field(default_factory=dict)
    random: set[tuple[str, str, Field]] = field(default_factory=set)
    stems: set[tuple[str, str]] = field(default_factory=set)  # of names with a random ending

    @classmethod
    def between(cls, first: list[Object], second: list[Object]) -> "Randomness":
        found = cls()
        for one, other in zip(first, second, strict=False):
            key, other_name = key_of(one), key_of(other).name
            if key.name != other_name:
                words = zip(key.name.split("-"), other_name.split("-"), strict=False)
                shared = takewhile(lambda pair: pair[0] == pair[1], words)
                found.stems.add((key.kind, "".join(f"{word}-" for word, _ in shared)))
            name = found.steady(key).name
            ours, theirs = _fields(one), _fields(other)
            found.rendered[key.kind, name] = ours
            found.random |= {(key.kind, name, p) for p in ours if ours[p] != theirs.get(p)}
        return found

    def steady(self, key: Key) -> Key:
        """Returns the key with * for the random ending of its name, if it has one."""
        if (key.kind, key.name) not in self.rendered:
            for kind, stem in self.stems:
                if key.kind == kind and key.name.startswith(stem):
                    return key._replace(name=f"{stem}*")
        return key

    def covers(self, key: Key, path: Field) -> bool:
        if key.kind == "Service" and _ALLOCATED.fullmatch(_dotted(path)):
            return self.rendered.get((key.kind, key.name), {}).get(path) in (None, "", "null")
        if key.name.endswith("*") and str(path[-1]).endswith("job-name"):
            return True
        return (key.kind, key.name, path) in self.random


def _show(key: Key, value: object) -> str:
    if value is _ABSENT:
        return "nothing"
    return f"{len(str(value))} characters" if key.kind == "Secret" else repr(value)[:100]


def differences(helm: Snapshot, sluice: Snapshot, randomness: Randomness) -> Iterator[str]:
    """A value that is random under Helm must be there under Sluice, and may be any."""
    helm, sluice = ({randomness.steady(k): v for k, v in side.items()} for side in (helm, sluice))
    for key in sorted(helm.keys() ^ sluice.keys()):
        yield f"{key} exists only under {'Helm' if key in helm else 'Sluice'}"
    for key in sorted(helm.keys() & sluice.keys()):
        wanted, found = _fields(helm[key]), _fields(sluice[key])
        for path in wanted | found:
            one, other = wanted.get(path, _ABSENT), found.get(path, _ABSENT)
            both_set = all(value not in (_ABSENT, "") for value in (one, other))
            if one != other and not (both_set and randomness.covers(key, path)):
                yield (
                    f"{key}: {_dotted(path)} is {_show(key, one)} under Helm, "
                    f"{_show(key, other)} under Sluice"
                )


def not_kept(
    helm: tuple[Snapshot, Snapshot], sluice: tuple[Snapshot, Snapshot], randomness: Randomness
) -> Iterator[str]:
    """Given each side before and after an upgrade: what Helm kept and Sluice did not."""
    for key in sorted(set(helm[0]).intersection(helm[1], *sluice)):
        uids = [side[key]["metadata"]["uid"] for side in (*helm, *sluice)]
        if uids[0] == uids[1] and uids[2] != uids[3] and not is_hook(helm[1][key]):
            yield f"{key} is kept by Helm, and made anew by Sluice"
        before, after, our_before, our_after = (_fields(side[key]) for side in (*helm, *sluice))
        for path in before:
            kept = randomness.covers(key, path) and before[path] == after.get(path)
            if kept and our_before.get(path) != our_after.get(path):
                yield f"{key}: {_dotted(path)} is kept by Helm, and changed by Sluice"


def deletion_differences(helm: Snapshot, sluice: Snapshot) -> Iterator[str]:
    """Sluice, like Argo CD, deletes no CRD. Helm does not delete hooks, and Sluice may."""
    for key in sorted(sluice.keys() - helm.keys()):
        if key.kind != "CustomResourceDefinition":
            yield f"{key} is deleted by Helm, and left by Sluice"
    for key in sorted(helm.keys() - sluice.keys()):
        if not is_hook(helm[key]):
            yield f"{key} is left by Helm, and deleted by Sluice"
