"""The last release, built from the repository's history and kept in the cache."""

import fcntl
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sluice_sandbox import run
from sluice_sandbox.places import ROOT, cache

COMMIT = "9fd611c6f9742e752201d8351ec5c61b8fd0ba64"
MISSING = f"the upgrade from {COMMIT[:7]}: this clone does not have that commit"

_CMAKE_OPTIONS = (
    "-GNinja",
    "-DBUILD_TESTING=OFF",
    "-DSLUICE_GO_PLUGINS=OFF",
    "-DCMAKE_BUILD_TYPE=Debug",
    # The release cannot be mended for the warnings of a later compiler, and it has -Werror.
    "-DCMAKE_C_FLAGS_DEBUG=-O0 -w",
)


@dataclass(frozen=True)
class Released:
    """source is the commit's tree. build is its CMake build, which will do as $SLUICE_BUILD."""

    source: Path
    build: Path

    @property
    def sluice(self) -> Path:
        return self.build / "bin/sluice"

    @property
    def crds(self) -> Path:
        return self.source / "controller/deploy/crds"


def last_release() -> Released | None:
    """Returns the release, built once on each machine, or None if the clone lacks its commit."""
    if not _in_history():
        return None
    folder = cache().resolve() / "released" / COMMIT
    release = Released(folder / "source", folder / "build")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _build(release)
            (folder / "complete").touch()
    return release


def _in_history() -> bool:
    command = ["git", "-C", str(ROOT), "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _build(release: Released) -> None:
    release.source.mkdir(parents=True)
    archive = release.source.with_suffix(".tar")
    run("git", "-C", ROOT, "archive", f"--output={archive}", COMMIT)
    run("tar", "-xf", archive, "-C", release.source)
    archive.unlink()
    # Ninja reports errors on its standard output, which pytest shows and run() would not.
    subprocess.run(
        ["cmake", "-S", release.source, "-B", release.build, *_CMAKE_OPTIONS], check=True
    )
    subprocess.run(["cmake", "--build", release.build], check=True)
