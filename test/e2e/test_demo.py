"""scripts/demo where no namespace can be made, and the commands that --keep offers."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from sluice_sandbox import Load, environment
from support import BUILD, CHECKOUT, wait_for
from support.controller import check_for_sanitizer_report

WITHOUT_NAMESPACES = [sys.executable, Path(__file__).parent / "programs/without_namespaces.py"]


def test_the_demo_sees_every_outcome_and_can_be_carried_on_by_hand():
    with tempfile.TemporaryDirectory() as temp:
        env = {**environment(), "TMPDIR": temp, "SLUICE_BUILD": str(BUILD)}

        def shell(script):
            argv = [*WITHOUT_NAMESPACES, "bash", "-ec", script]
            done = subprocess.run(
                argv, cwd=CHECKOUT, env=env, text=True, capture_output=True, check=False
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        assert "not permitted" in shell("LC_ALL=C unshare --user true 2>&1 || true")
        try:
            story, _, advice = shell("scripts/demo --keep").partition("still running")
            assert len(re.findall(r"^ok: ", story, re.M)) == 4
            commands = set(re.findall(r"^\$ sluice (\w+)", story, re.M))
            assert commands == {"status", "diff", "promote", "rollback", "history"}
            assert re.search(r"traffic +measured [\d.]+% to 1.0.0, [\d.]+% to 1.1.0", story)
            good, bad_in_staging, bad, taken_back = re.findall(r"^.* requests to .*", story, re.M)
            assert all(line.startswith("0 of ") for line in (good, bad_in_staging, taken_back))
            assert re.fullmatch(r"(\d+) of .* failed; \1 were errors of 1.3.0 itself", bad)

            exports = "\n".join(re.findall(r"^  export .*", advice, re.M))
            (proxy,) = re.findall(r"SANDBOX_PROXY=(.*)", exports)
            (host,) = re.findall(r"curl -H 'Host: (.*)'", advice)
            with Load(proxy, host) as load:
                assert load.measure(10) == {"1.1.0": 100}
            shell("\n".join([exports, *re.findall(r"^  (?:helm|kubectl) .*", advice, re.M)]))
            wait_for(
                lambda: "1.5.0" in shell(f"{exports}\nkubectl get pods -n staging --show-labels")
            )
            (log,) = Path(temp).glob("*/sluice.log")
            check_for_sanitizer_report(log.read_text())
        finally:
            shell("scripts/sandbox down")
