"""The Sluice under test: its program and its CRDs."""

import hashlib
import os
import tempfile
from pathlib import Path

from .errors import SandboxError
from .places import IN_CHECKOUT, ROOT, cache
from .processes import run
from .tools import locate


def sluice_program() -> Path:
    """Returns bin/sluice of $SLUICE_BUILD, else the `sluice` on PATH."""
    if prefix := os.environ.get("SLUICE_BUILD"):
        program = Path(prefix).absolute() / "bin/sluice"
        if not program.is_file():
            raise SandboxError(f"SLUICE_BUILD is set, but there is no {program}")
        return program
    if found := locate("sluice"):
        return Path(found).absolute()
    raise SandboxError(
        "sluice is not on PATH: install it, or set SLUICE_BUILD to the folder that has bin/sluice"
    )


def sluice_crds() -> Path:
    """Returns a folder of the CRDs: a checkout's own, or those that `sluice install` prints."""
    if IN_CHECKOUT:
        return ROOT / "controller/deploy/crds"
    text = run(sluice_program(), "install", "--crds").encode()
    folder = cache() / "crds" / hashlib.sha256(text).hexdigest()[:16]
    try:
        if not (folder / "crds.yaml").exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder.parent, delete=False) as file:
                file.write(text)
            Path(file.name).replace(folder / "crds.yaml")
    except OSError as error:
        raise SandboxError(
            f"cannot put the CRDs in the cache: {error}. SLUICE_CACHE names another folder."
        ) from None
    return folder
