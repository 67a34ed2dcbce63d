"""The entries of the controller's ConfigMap for the plugins that a test names."""

from collections.abc import Mapping
from pathlib import Path

import pytest

from ..kube import Object

# By name: a program's path, a location, or a whole entry whose `location` is one of the two.
Plugins = Mapping[str, str | Path | Object]


def entries(plugins: Plugins) -> list[Object]:
    __tracebackhide__ = True
    made = []
    for name, given in plugins.items():
        entry = {"name": name, **(given if isinstance(given, dict) else {"location": given})}
        if "location" in entry:
            entry["location"] = _location(name, str(entry["location"]))
        made.append(entry)
    return made


def _location(name: str, given: str) -> str:
    __tracebackhide__ = True
    scheme, path = given.split("://", 1) if "://" in given else ("file", given)
    if scheme not in ("file", "script"):
        return given
    program = Path(path).absolute()  # the controller runs in another folder
    if not program.is_file():
        pytest.fail(f"plugin {name}: there is no file {program}. Build it first.")
    return f"{scheme}://{program}"
