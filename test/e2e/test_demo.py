"""scripts/demo, and the commands that --keep offers."""

import re
import subprocess
import tempfile
from pathlib import Path

from sluice_sandbox import environment
from support import BUILD, CHECKOUT, wait_for
from support.controller import check_for_sanitizer_report


def test_the_demo_sees_every_outcome_and_can_be_carried_on_by_hand():
    with tempfile.TemporaryDirectory() as temp:
        env = {**environment(), "TMPDIR": temp, "SLUICE_BUILD": str(BUILD)}

        def shell(script):
            argv = ["bash", "-ec", script]
            done = subprocess.run(
                argv, cwd=CHECKOUT, env=env, text=True, capture_output=True, check=False
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        try:
            story, _, advice = shell("scripts/demo --keep").partition("still running")
            assert len(re.findall(r"^ok: ", story, re.M)) == 4
            commands = set(re.findall(r"^\$ sluice (\w+)", story, re.M))
            assert commands == {"status", "diff", "promote", "rollback", "history"}

            exports = "\n".join(re.findall(r"^  export .*", advice, re.M))
            shell("\n".join([exports, *re.findall(r"^  (?:helm|kubectl) .*", advice, re.M)]))
            wait_for(
                lambda: "1.5.0" in shell(f"{exports}\nkubectl get pods -n staging --show-labels")
            )
            (log,) = Path(temp).glob("*/sluice.log")
            check_for_sanitizer_report(log.read_text())
        finally:
            shell("scripts/sandbox down")
