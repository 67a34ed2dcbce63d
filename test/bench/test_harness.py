"""The harness counts what it says it does, and one small benchmark runs from end to end."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from apps import EARLY, count_early
from contenders import Contender, Program
from runs import Column, options, take
from sluice_sandbox.testing import wait_for, write_chart
from table import Table, against_the_better
from usage import Usage
from workloads import manifest, pods

HUNGRY = """
import sys, time
ballast = b"x" * 100 * 2**20
while time.process_time() < 0.3:
    pass
sys.stdin.readline()
"""


def test_usage_covers_a_grandchild_while_it_runs_and_after_it_has_ended():
    inner = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", HUNGRY]
    argv = ["sh", "-c", '"$@"; echo ended; read -r _', "sh", *inner]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as root:
        usage = Usage([root.pid])
        wait_for(lambda: usage.peak_mib >= 100)
        root.stdin.write(b"\n")
        assert root.stdout.readline() == b"ended\n"
        usage.stop()
        assert usage.cpu_seconds() >= 0.28
        assert usage.roots_cpu_seconds() < 0.1
        assert usage.roots_peak_mib < 10


def deployment(application, version, available):
    """Application N is in wave N."""
    metadata = {"uid": application, "namespace": f"web-{application}", "generation": 1}
    counts = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": int(available)}
    status = {"observedGeneration": 1, **counts}
    return {"metadata": metadata, "spec": pods("web", f"web:{version}", 1), "status": status}


@pytest.mark.parametrize(
    ("changes", "early"),
    [
        pytest.param([(0, "2", False), (0, "2", True), (1, "2", True)], 0, id="in order"),
        pytest.param([(1, "1", True), (0, "2", True), (1, "2", True)], 0, id="the old version"),
        pytest.param([(1, "2", False), (1, "2", True), (0, "2", True)], 1, id="reversed"),
        pytest.param([(0, "2", False), (1, "2", True), (0, "2", True)], 1, id="not yet available"),
        pytest.param([(0, "1", True), (1, "2", True), (0, "2", True)], 1, id="stale health"),
    ],
)
def test_a_deployment_that_changes_before_its_turn_is_counted(changes, early):
    assert count_early((deployment(*each) for each in changes), "2", Counter([0, 1])) == early


class Kept:
    """Two contenders. The figure of each run is how many runs there have been."""

    def __init__(self, folder):
        self.file = folder / "kept.jsonl"
        self.programs = {name: folder / name for name in ("ours", "theirs")}
        self.measured = 0
        for program in self.programs.values():
            program.write_text("first build")

    def take(self, *flags, size=1):
        args = options("test", "").parse_args(["--build=.", f"--keep={self.file}", *flags])
        columns = [
            Column(name, Contender(name, (Program(name, (str(path),)),), ()), self._measure)
            for name, path in self.programs.items()
        ]
        runs = take(args, columns, {"size": size}).runs
        return {name: [each["run"] for each in figures] for name, figures in runs.items()}

    def _measure(self):
        self.measured += 1
        return {"run": self.measured}


def test_kept_runs_are_reused_piece_by_piece(tmp_path):
    kept = Kept(tmp_path)
    assert kept.take("--runs=1", "--only=theirs") == {"theirs": [1]}
    assert kept.take("--runs=2", "--only=ours") == {"ours": [2, 3], "theirs": [1]}
    assert kept.take("--runs=2") == {"ours": [2, 3], "theirs": [1, 4]}


def test_another_program_or_other_work_is_measured_again(tmp_path):
    kept = Kept(tmp_path)
    kept.take("--runs=1")
    kept.programs["ours"].write_text("second build")
    assert kept.take("--runs=1") == {"ours": [3], "theirs": [2]}
    assert kept.take("--runs=1", size=2) == {"ours": [4], "theirs": [5]}


def test_a_bad_file_or_column_is_refused_before_any_run(tmp_path):
    kept = Kept(tmp_path)
    with pytest.raises(SystemExit, match="no column 'mine', only"):
        kept.take("--only=mine")
    kept.file.write_bytes(b'\xef\xbb\xbf{"figures": {}}\r\n\r\n{"figures": {"ru')
    with pytest.raises(SystemExit, match=r"line 3 of .* is not a run"):
        kept.take()
    assert not kept.measured


def test_the_ratio_is_against_the_better_peer_in_each_row(capsys):
    ours = Contender("A", (), ())
    table = Table()
    table.runs["A"] = [{"memory": memory, "time": 2} for memory in (1, 2, 9)]
    table.runs["B"] = [{"memory": 4, "time": 20}]
    table.runs["C"] = [{"memory": 8, "time": 10}]
    table.runs["Floor"] = [{"time": 1}]
    table.print(against_the_better([ours], [replace(ours, name=name) for name in "BC"]))
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| memory | 2 | 4 | 8 |  | 0.5 |",
        "| time | 2 | 20 | 10 | 1 | 0.2 |",
        "| Runs | 3 | 1 | 1 | 1 |  |",
    ]


def test_a_chart_is_released_in_three_waves(tmp_path):
    web = manifest("apps/v1", "Deployment", "web", **pods("web", "web:{{ .Values.tag }}", 1))
    del web["metadata"]["namespace"]
    chart = write_chart(tmp_path, "web", "1.2.3", {"web.yaml": web}, {"tag": "1.2.3"})
    argv = [sys.executable, Path(__file__).with_name("apps.py"), f"--chart={chart}"]
    argv += [f"--build={os.environ['SLUICE_BUILD']}", "--applications=3", "--rest=1", "--runs=1"]
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "sandbox")}
    output = subprocess.run(argv, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout

    rows = dict(line.strip("| ").split(" | ") for line in output.splitlines()[2:])
    assert rows[EARLY] == "0"
    assert float(rows["CPU time, s"]) > float(rows["CPU time without them, s"]) > 0
    assert float(rows["API requests"].replace(",", "")) >= float(rows["API writes"]) >= 3
    assert "API requests in 1 s of rest" in rows
