"""The options that every benchmark has, and the runs that they ask for."""

import argparse
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender
from sluice_sandbox import Object, SandboxError
from table import Figures, Table


@dataclass(frozen=True)
class Column:
    """What is measured again in each run. The floor has no contender."""

    name: str
    contender: Contender | None
    measure: Callable[[], Figures]


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def options(benchmark: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"scripts/bench {benchmark}", description=description)
    parser.set_defaults(benchmark=benchmark)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=positive, default=3, help="default: %(default)s")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FILE",
        help="add each run to this file, and reuse its runs of the same programs and work",
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="COLUMN",
        help="measure no other column, but show what is kept of them; may be repeated",
    )
    return parser


def take(
    args: argparse.Namespace, columns: Sequence[Column], work: Object, *, in_turn: bool = True
) -> Table:
    """Columns take turns unless told otherwise, so that a slow hour is not one column's alone.

    `work` has each option that changes the figures, if the columns' names do not.
    """
    names = [column.name for column in columns]
    if unknown := set(args.only or ()) - set(names):
        raise SystemExit(f"--only: there is no column {min(unknown)!r}, only {names}")
    kept = _read(args.keep) if args.keep else []
    turns = [(run, index) for run in range(args.runs) for index in range(len(columns))]
    table = Table()
    fingerprints = [_fingerprint(column.contender) for column in columns]
    for run, index in turns if in_turn else sorted(turns, key=lambda turn: turn[1]):
        column = columns[index]
        key = {
            "benchmark": args.benchmark,
            "column": column.name,
            "work": work,
            "programs": fingerprints[index],
        }
        earlier = [record["figures"] for record in kept if key.items() <= record.items()]
        if run < len(earlier):
            table.runs[column.name].append(earlier[run])
        elif column.name in (args.only or names):
            record = _measure(column, run)
            table.runs[column.name].append(record["figures"])
            if args.keep:
                with args.keep.open("a") as file:
                    print(json.dumps(key | record), file=file)
    return table


def note(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def _measure(column: Column, run: int) -> Object:
    began, load = time.strftime("%FT%TZ", time.gmtime()), round(os.getloadavg()[0], 1)
    note(f"{column.name}, run {run + 1}: starting at a load average of {load}")
    try:
        figures = column.measure()
    except SandboxError as error:
        raise SystemExit(f"{column.name}: {error}") from None
    rounded = {row: round(figure, 3) for row, figure in figures.items()}
    note(f"{column.name}, run {run + 1}: {rounded}")
    return {"began": began, "load": load, "figures": figures}


def _read(path: Path) -> list[Object]:
    """Makes the file, so that one that cannot be written is refused before the first run."""
    try:
        path.open("a").close()
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise SystemExit(f"--keep: {error}") from None
    records = []
    for number, line in enumerate(lines, 1):
        if record := _parse(line):
            records.append(record)
        elif line.strip():
            raise SystemExit(f"--keep: line {number} of {path} is not a run: remove it")
    return records


def _parse(line: str) -> Object | None:
    with suppress(ValueError):
        record = json.loads(line)
        if isinstance(record, dict) and isinstance(record.get("figures"), dict):
            return record
    return None


def _fingerprint(contender: Contender | None) -> str:
    """Changes with the content and the settings of the programs, and not with their paths."""
    if not contender:
        return ""
    programs = [(_digest(each.argv[0]), each.argv[1:], each.env) for each in contender.programs]
    parts = [programs, contender.sync_options]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
