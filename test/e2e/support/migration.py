"""programs/migration_plugin.py as tests configure it and look at what it did."""

import json
import sys

from .paths import CHECKOUT

NAME = "acme/migrate"


class Migration:
    def __init__(self, folder):
        self.folder = folder

    def config(self, **keys):
        """Returns the controller's config."""
        entry = {
            "name": NAME,
            "location": f"file://{sys.executable}",
            "args": [str(CHECKOUT / "test/e2e/programs/migration_plugin.py"), str(self.folder)],
            "env": {"PYTHONPATH": str(CHECKOUT / "plugin-sdk/python/src")},
            "minRequeue": "50ms",
            "errorBackoff": "200ms",
        }
        return {"stepPlugins": [{**entry, **keys}]}

    def step(self, **config):
        return {"plugin": {"name": NAME, "config": config}}

    def let(self, what):
        (self.folder / what).touch()

    def calls(self, *names):
        journal = self.folder / "journal"
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        return [call for call in map(json.loads, lines) if call["call"] in names]
