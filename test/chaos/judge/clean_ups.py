"""Each plugin step that began comes to an end, by the account of the server that it asked."""

from dataclasses import dataclass

from history import Entry
from plot import GATE, Ending, Release
from sluice_sandbox import Object

from .facts import Check, Facts, require


@dataclass
class Execution:
    subject: str
    version: str
    check: str
    verdict: str = ""
    clean_up_began: float = 0
    clean_up_took: float | None = None
    undone: bool = False

    def __str__(self) -> str:
        return f"`{self.check}` of {self.subject} {self.version}"

    @property
    def is_cleaning(self) -> bool:
        return bool(self.clean_up_began) and self.clean_up_took is None


class CleanUps(Check):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.executions: dict[str, Execution] = {}

    def before(self, entry: Entry) -> None:
        note = entry.object
        if entry.kind == "check" and note["execution"]:
            if note["execution"] not in self.executions:
                self._begin(note)
            self.executions[note["execution"]].verdict = note["verdict"]
        elif entry.kind == "clean-up" and (execution := self.executions.get(note["execution"])):
            execution.clean_up_began = execution.clean_up_began or note["at"]
            if note["done"] and execution.is_cleaning:
                execution.clean_up_took = note["at"] - execution.clean_up_began
            execution.undone |= note["done"] and note["event"] == "abort"

    def of(self, release: Release) -> list[Execution]:
        return [
            each
            for each in self.executions.values()
            if each.version == release.version and self.facts.apps[each.subject] == release.app
        ]

    def owed(self, release: Release) -> str | None:
        """Returns a clean-up that the release must still have."""
        for each in self.of(release):
            if each.is_cleaning:
                return f"promise 2: the clean-up of {each} is not followed to its end"
            if self._must_be_undone(each, release) and not each.undone:
                return f"promise 2: {each} is not undone"
            if each.verdict not in ("passed", "failed") and each.clean_up_took is None:
                return f"promise 2: {each} has had no verdict and no clean-up"
        return None

    def _begin(self, note: Object) -> None:
        new = Execution(note["subject"], note["version"], note["check"])
        for old in self.executions.values():
            if (old.subject, old.check) == (new.subject, new.check):
                require(old.version != new.version, 2, f"{new} began twice")
                require(not old.is_cleaning, 2, f"{new} began during the clean-up of {old}")
        self.executions[note["execution"]] = new

    def _must_be_undone(self, execution: Execution, release: Release) -> bool:
        """A set's rollback only replaces its canaries' template, which undoes no step."""
        app = release.app
        if execution.verdict == "failed" or not release.stop:
            return False
        if execution.check == GATE:
            return app.on_failure == "Rollback" or release.ending is Ending.CALLED_OFF
        return not app.source or self.facts.trials[execution.subject][release.version].failed
