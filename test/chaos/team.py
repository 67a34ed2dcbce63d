"""The people who release: they push a version, watch it, and sometimes change their minds."""

import os
import random
import threading
from collections.abc import Callable
from pathlib import Path

import charts
import manifests
from controller import Controller, check_no_report
from examiner import Examiner
from history import History
from judge import Judge
from judge.endings import reason_for
from judge.statuses import is_current
from plot import BLUE_GREEN, FIRST_VERSION, REFUSED, App, Ending, Release, good_release
from sluice_sandbox import Process, Sandbox, run
from visitors import Visitors
from waiting import Finding

_OVERLAP_SECONDS = 8  # by which a long clean-up outlasts the start of the next release


class Dismissed(Exception):
    """The run has failed, so nobody waits any longer."""


class Team:
    """Each release has a thread of its own, which waits for as long as the run goes on.

    Attributes:
        waiting: what each release that is under way waits for.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        controller: Controller,
        history: History,
        examiner: Examiner,
        judge: Judge,
        visitors: Visitors,
    ) -> None:
        self.waiting: dict[Release, str] = {}
        self._sandbox = sandbox
        self._kube = sandbox.cluster.kube
        self._controller = controller
        self._history = history
        self._examiner = examiner
        self._judge = judge
        self._visitors = visitors
        self._site = manifests.Site(examiner.url, f"{sandbox.registry}/charts")
        self._last: dict[App, Release] = {}
        self._dismissed = threading.Event()

    def move_in(self) -> None:
        for manifest in [*manifests.settings(self._site), manifests.lost_application(self._site)]:
            self._kube.apply(manifest)

    def install(self, app: App) -> None:
        """Gives an app its first version, which meets no check, unless it has that."""
        if app not in self._last:
            self.release(good_release(app, FIRST_VERSION))
            self._visitors.visit(app)
            if app == REFUSED:
                self._kube.apply(manifests.refused_rollout(app, self._site))

    def release(self, release: Release) -> None:
        """Returns when it has ended right."""
        app = release.app
        subject = {"subject": app.name, "version": release.version}
        self._history.note("begin", **subject)
        revision = self._publish(release)
        if app in self._last:
            self._examiner.end_clean_up(self._last[app], _OVERLAP_SECONDS)
        self._last[app] = release

        options = ("--wait", f"--for-version={revision}", "--timeout=1h")
        pipeline = self._sluice(release, "status", *options) if release.awaited else None
        if app.style == BLUE_GREEN and release.version != FIRST_VERSION:
            self._review(release)
        if release.stop and release.command:
            self._await(release, lambda: self._not_held(release))
            self._command(release, release.command, "--reason", reason_for(release))
        if pipeline:
            self._history.note("exit", **subject, status=self._exit_status(release, pipeline))
        if release.ending is Ending.TAKEN_BACK:
            self._take_back(release)
        self._await(release, lambda: self._judge.unfinished(release))
        self._history.note("end", **subject)

    def end_clean_ups(self) -> None:
        for release in self._last.values():
            self._examiner.end_clean_up(release, 0)

    def dismiss(self) -> None:
        self._dismissed.set()

    def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self._dismissed.wait(0.25):
                raise Dismissed

    def _await(self, release: Release, obstacle: Callable[[], str | None]) -> None:
        def is_clear() -> bool:
            with self._judge.lock:
                self.waiting[release] = obstacle() or ""
            return not self.waiting[release]

        self.wait_until(is_clear)
        del self.waiting[release]

    def _review(self, release: Release) -> None:
        """Promotes a blue-green once it says that it waits for that, unless it is to be stopped."""
        name = release.app.name
        if (0, "approval") not in release.checks():
            return

        def not_paused() -> str | None:
            rollout = self._judge.facts.latest("Rollout", name)
            given = self._judge.facts.trials[name][release.version].given
            paused = given and is_current(rollout) and rollout["status"]["phase"] == "Paused"
            return None if paused else f"must pause, and says: {rollout['status'].get('message')}"

        self._await(release, not_paused)
        verdict = "held" if release.stop == (0, "approval") else "passed"
        step = {"subject": name, "version": release.version, "check": "approval", "execution": None}
        self._history.note("check", **step, verdict=verdict)
        if verdict == "passed":
            self._command(release, "promote", "--step=1")

    def _not_held(self, release: Release) -> str | None:
        assert release.stop
        if self._judge.has_met(release, release.stop):
            return None
        return f"must reach {release.stop}. {self._judge.unfinished(release)}"

    def _take_back(self, release: Release) -> None:
        """Some rollbacks come while the pods of the version before are still draining."""
        self._await(release, lambda: self._judge.not_green(release))
        self._dismissed.wait(random.uniform(0, 10))
        self._command(release, "rollback", "--reason", reason_for(release))

    def _sluice(self, release: Release, verb: str, *options: str) -> Process:
        app = release.app
        target = f"applicationset/{app.name}" if app.source else f"rollout/{app.name}"
        namespace = manifests.HOME if app.source else manifests.NAMESPACE
        log = f"{verb}-{app.name}-{release.version}"
        return self._controller.command(log, verb, target, f"--namespace={namespace}", *options)

    def _command(self, release: Release, verb: str, *options: str) -> None:
        """A command is given once, so one that is lost keeps its release from ending."""
        process = self._sluice(release, verb, *options)
        if self._exit_status(release, process) != 0:
            raise Finding(f"promise 4: `sluice {verb}` of {release} failed: {process.log_tail()}")

    def _exit_status(self, release: Release, process: Process) -> int:
        def running() -> str | None:
            state = self._judge.unfinished(release)
            return f"{process.log.stem} does not exit. {state}" if process.running else None

        self._await(release, running)
        output = process.log.read_text(errors="replace")
        check_no_report(output)
        self._judge.check_discreet(output, process.log.name)
        return process.popen.returncode

    def _publish(self, release: Release) -> str:
        """Returns its version as Sluice knows it, which for Git is a commit."""
        app, revision, first = release.app, release.version, release.version == FIRST_VERSION
        if app.source:
            folder = self._write_chart(release)
            if app.source == "git":
                revision = self._commit(folder, release.version)
                source = {"repoURL": f"file://{folder}", "path": ".", "targetRevision": "main"}
            else:
                self._sandbox.push_chart(folder, revision)
                source = {
                    "repoURL": self._site.registry,
                    "chart": app.name,
                    "targetRevision": revision,
                }
            objects = [manifests.application_set(app, source, self._site)] if first else []
        else:
            objects = manifests.routing(app, app.name).objects if first else []
            objects.append(manifests.rollout(app, app.name, release.version, self._site))
        for obj in objects:
            self._kube.apply(obj)
        return revision

    def _commit(self, folder: Path, version: str) -> str:
        """The commit reaches `main` only once the examiner and the judge know its version."""

        def git(*args: str) -> str:
            author = ("-c", "user.name=chaos", "-c", "user.email=chaos@localhost")
            return run("git", "-C", folder, *author, *args, env={"GIT_CONFIG_GLOBAL": os.devnull})

        git("init", "--initial-branch=draft")
        git("add", "--all")
        git("commit", "--message", version)
        commit = git("rev-parse", "HEAD").strip()
        self._examiner.commits[commit] = version
        self._history.note("commit", id=commit, version=version)
        git("branch", "--force", "main")
        return commit

    def _write_chart(self, release: Release) -> Path:
        folder = self._sandbox.directory / "charts" / release.app.name
        (folder / "templates").mkdir(parents=True, exist_ok=True)
        for path, text in charts.files(release.app, release.version, self._site).items():
            (folder / path).write_text(text)
        return folder
