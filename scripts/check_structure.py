"""Checks three rules that span the files of a tree of C. Usage: check_structure.py FOLDER

- No type or enum constant is defined in two headers, so any two can be included together.
- No files of plan/ or status_tree/ call each other in a cycle. A row in a table is not a call.
- Only commands call json_dumps().
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

WITHOUT_CYCLES = ("plan", "status_tree")

NOT_CODE = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.M)
# clang-format puts the brace of a function, and of nothing else, alone in the first column.
FUNCTION = re.compile(r"^(?!static\b)(?=\w)[^;{}()]*?\b(\w+)\([^;{}]*\)\n\{", re.M)
CALL = re.compile(r"(?<![.>])\b(\w+)\(")
TYPE_NAMES = (
    re.compile(r"\b(?:struct|union|enum) (\w+) \{"),
    re.compile(r"^\} (\w+);", re.M),
    re.compile(r"^typedef (?!struct (?P<tag>\w+) (?P=tag);)[^{};]*?(\w+);", re.M),
    re.compile(r"^typedef [^{};(]*?\b(?!SL_LIST)(\w+)\(", re.M),
)
ENUM_BODY = re.compile(r"\benum(?: \w+)? \{([^}]*)\}")


def code_of(path: Path) -> str:
    return DIRECTIVE.sub("", NOT_CODE.sub("", path.read_text()))


def names_defined_in(header: Path) -> set[str]:
    code = code_of(header)
    types = {found.groups()[-1] for pattern in TYPE_NAMES for found in pattern.finditer(code)}
    constants = (re.findall(r"(?:^|,)\s*(\w+)", body) for body in ENUM_BODY.findall(code))
    return types.union(*constants)


def duplicate_names(root: Path) -> Iterator[str]:
    headers: dict[str, list[str]] = defaultdict(list)
    for header in sorted(root.rglob("*.h")):
        for name in names_defined_in(header):
            headers[name].append(str(header))
    for name, places in sorted(headers.items()):
        if len(places) > 1:
            yield f"{name} is defined in {' and in '.join(places)}"


def call_cycles(folder: Path) -> Iterator[str]:
    """Yields one cycle, if there are any."""
    sources = {path: code_of(path) for path in sorted(folder.rglob("*.c"))}
    home = {name: path for path, code in sources.items() for name in FUNCTION.findall(code)}
    calls = {
        path: {home[name]: name for name in CALL.findall(code) if home.get(name, path) != path}
        for path, code in sources.items()
    }
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        steps = (f"{a} calls {calls[a][b]}()" for a, b in pairwise(cycle))
        yield f"files call each other in a cycle: {', '.join(steps)}"


def foreign_blocks(root: Path) -> Iterator[str]:
    """In the controller's process, free() cannot take a block of base/json_heap.h."""
    for path in sorted(root.rglob("*.c")):
        if root / "cli" not in path.parents and "json_dumps" in CALL.findall(code_of(path)):
            yield f"{path} calls json_dumps(); use sl_json_dump()"


def main() -> int:
    (root,) = map(Path, sys.argv[1:] or sys.exit(__doc__))
    found = [*duplicate_names(root), *foreign_blocks(root)]
    for folder in WITHOUT_CYCLES:
        found += call_cycles(root / folder)
    for text in found:
        print(text)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
