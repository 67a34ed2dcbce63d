"""Checks that includes point down the layout. Usage: check_includes.py FILE...

Paths are relative to the top of the repository.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

# The folders of controller/, from the top down. Each may include those after it.
LAYERS = (
    "cli",
    "web",
    "status_tree",
    "engine",
    "plan",
    "plugin",
    "kube",
    "source",
    "io",
    "domain",
    "pass",
    "api",
    "lang",
    "base",
)
FOR_PLANNERS = ("domain", "pass", "api", "lang", "base")
FOR_PLUGINS = ("io", "lang", "base")
SHARED_BY_PLANNERS = ("plan/step", "plan/source", "plan/replicaset", "plan/notify")


def allowed(source: PurePath) -> tuple[str, ...]:
    """Returns the folders of controller/ whose headers a file may include."""
    match source.parts:
        case ("controller", "plan", "diff", _):  # it works out what the other planners would do
            return ("plan", *FOR_PLANNERS)
        case ("controller", "plan", planner, _, *_):
            return (f"plan/{planner}", *SHARED_BY_PLANNERS, *FOR_PLANNERS)
        case ("controller", "plan", _):
            return ("plan", *FOR_PLANNERS)
        case ("controller", layer, *_) if layer in LAYERS:
            return LAYERS[LAYERS.index(layer) :]
        case ("sample-plugins", *_):
            return FOR_PLUGINS
        case ("plugin-sdk", *_):
            return ()
        case _:
            return LAYERS


def violations(source: Path) -> Iterator[str]:
    folders = allowed(source)
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        if not (include := re.match(r'\s*#\s*include\s+"(.+)"', line)):
            continue
        header = PurePath(include[1])
        if ".." in header.parts:
            yield f"{source}:{number}: name {header} from the top of its tree"
        elif header.parts[0] in LAYERS and not any(map(header.is_relative_to, folders)):
            choice = ", ".join(folders) or "nothing of the controller"
            yield f"{source}:{number}: may include {choice}, and not {header}"


def main() -> int:
    found = [text for name in sys.argv[1:] for text in violations(Path(name))]
    for text in found:
        print(text)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
