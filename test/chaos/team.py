"""The people who release: they push a version, and know how it must end."""

import os
from collections import defaultdict
from http.client import HTTPException
from pathlib import Path

import manifests
from examiner import Examiner
from history import History
from plot import FIRST_VERSION, REPLICAS, Release
from promises import version_of
from sluice_sandbox import ApiError, Object, Sandbox, run
from waiting import wait_for


class Team:
    def __init__(self, sandbox: Sandbox, history: History, examiner: Examiner) -> None:
        self._sandbox = sandbox
        self._history = history
        self._examiner = examiner
        self._registry = f"{sandbox.registry}/charts"
        self._due: dict[str, str] = {}  # the version that each Rollout must come to rest on
        for manifest in manifests.settings(examiner.url, self._registry):
            self._apply(manifest)

    def start(self, release: Release) -> None:
        app = release.app
        for wave, rollouts in enumerate(app.waves):
            if release.stays_in(wave):
                self._due |= dict.fromkeys(rollouts, release.version)
        if not app.source:
            self._apply(manifests.rollout(app.name, release.version, self._examiner.url))
            return
        source = self._push(release) if app.source == "registry" else self._commit(release)
        if release.version == FIRST_VERSION:
            self._apply(manifests.application_set(app, source, self._examiner.url))

    def unfinished(self, releases: list[Release]) -> list[str]:
        """Returns what keeps each from having ended right."""
        pods: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        for each in self._history.latest("ReplicaSet").values():
            counts = each["spec"]["replicas"], each["status"].get("availableReplicas", 0)
            if any(counts):
                pods[each["metadata"]["labels"]["app"]][version_of(each)] = counts

        problems = []
        for release in releases:
            problem = self._status_problem(release)
            for name in (name for wave in release.app.waves for name in wave):
                if pods[name] != {self._due.get(name): (REPLICAS, REPLICAS)}:
                    problem = problem or f"{name} must run {self._due.get(name)}, not {pods[name]}"
            if problem:
                problems.append(f"{release.app.name} {release.version}: {problem}")
        return problems

    def _status_problem(self, release: Release) -> str | None:
        app = release.app
        obj = self._history.latest("ApplicationSet" if app.source else "Rollout").get(app.name, {})
        if not (status := obj.get("status")):
            return "it has no status"
        if app.source:
            status = status.get("release", {})
            revision = status.get("versions", [{}])[0].get("revision")
            version = self._examiner.versions.get(revision, revision)
            failed = "RolledBack" if app.on_failure == "Rollback" else "Halted"
        else:
            current = status.get("observedGeneration") == str(obj["metadata"]["generation"])
            version = version_of(obj) if current else "an earlier spec"
            failed = "Degraded"
        due = failed if release.flaw else "Healthy"
        if (status.get("phase"), version) == (due, release.version):
            return None
        return f"must be {due}, and is {status.get('phase')} on {version}: {status.get('message')}"

    def _push(self, release: Release) -> Object:
        self._sandbox.push_chart(self._write_chart(release), release.version)
        name = release.app.name
        return {"repoURL": self._registry, "chart": name, "targetRevision": release.version}

    def _commit(self, release: Release) -> Object:
        folder = self._write_chart(release)

        def git(*args: str) -> str:
            author = ("-c", "user.name=chaos", "-c", "user.email=chaos@localhost")
            return run("git", "-C", folder, *author, *args, env={"GIT_CONFIG_GLOBAL": os.devnull})

        git("init", "--initial-branch=main")
        git("add", "--all")
        git("commit", "--message", release.version)
        self._examiner.versions[git("rev-parse", "HEAD").strip()] = release.version
        return {"repoURL": f"file://{folder}", "path": ".", "targetRevision": "main"}

    def _write_chart(self, release: Release) -> Path:
        name = release.app.name
        folder = self._sandbox.directory / "charts" / name
        (folder / "templates").mkdir(parents=True, exist_ok=True)
        for path, text in manifests.chart(name, release.version, self._examiner.url).items():
            (folder / path).write_text(text)
        return folder

    def _apply(self, manifest: Object) -> None:
        def applied() -> bool:
            try:
                self._sandbox.cluster.kube.apply(manifest)
            except (OSError, HTTPException) as error:  # the API server is down, or starting
                if isinstance(error, ApiError) and error.status in (400, 422):
                    raise
                return False
            return True

        wait_for(applied, f"the API server to take {manifest['metadata']['name']}")
