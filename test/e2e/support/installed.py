"""The build as its users have it: installed, with no checkout on any path."""

import os
import subprocess
from pathlib import Path

from .paths import BUILD, CHECKOUT


def install(prefix):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    return prefix


def outside_the_checkout():
    """Returns the environment without what points at the checkout, the build or this pytest."""
    ours = ("PYTHONPATH", "SLUICE_BUILD", "PYTEST_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    folders = (Path(folder) for folder in env["PATH"].split(":"))
    kept = (
        str(f) for f in folders if not f.is_relative_to(CHECKOUT) and not f.is_relative_to(BUILD)
    )
    return {**env, "PATH": ":".join(kept)}
