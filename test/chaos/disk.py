"""A small file system for the source cache, which no other process can see."""

import errno
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sluice_sandbox import run

_SIZE = "16m"
_ENTERED = "SLUICE_CHAOS_HAS_OWN_MOUNTS"


def mount(folder: Path) -> None:
    """Starts this program again in a mount namespace of its own, and there mounts a tmpfs.

    Raises SandboxError where the system does not allow that.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tmpfs = ("mount", "-t", "tmpfs", "-o", f"size={_SIZE}", "tmpfs", str(folder))
    if os.environ.pop(_ENTERED, None):
        subprocess.run(tmpfs, check=True)
        return
    unshare = ("unshare", "--map-root-user", "--mount", "--propagation=private")
    run(*unshare, *tmpfs)
    os.execvpe(unshare[0], [*unshare, sys.executable, *sys.argv], {**os.environ, _ENTERED: "1"})


@contextmanager
def full(folder: Path, spare_pages: int) -> Iterator[None]:
    """With a few pages to spare, work fails in its middle instead of at its first write."""
    assert folder.is_mount()
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(file.tell() - spare_pages * os.sysconf("SC_PAGESIZE"))
    try:
        yield
    finally:
        ballast.unlink()
