"""Where the package, its cache and the programs that it runs are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# Sluice's checkout, if the package is run from there. Else it only tells installations apart.
ROOT = PACKAGE.parent.parent.parent
IN_CHECKOUT = PACKAGE == ROOT / "test/sandbox/sluice_sandbox" and (ROOT / "controller").is_dir()
COMMAND = "scripts/sandbox" if IN_CHECKOUT else "sluice-sandbox"


def cache() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SLUICE_CACHE") or caches / "sluice").absolute()


def search_path() -> str:
    """Returns PATH, with $KUBEBUILDER_ASSETS and the fetched tools before it."""
    parts = (os.environ.get("KUBEBUILDER_ASSETS"), str(cache() / "bin"), os.environ.get("PATH"))
    return ":".join(part for part in parts if part)
