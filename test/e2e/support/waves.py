"""ApplicationSets, a chart in Git for them to release, and a witness to the waves' order."""

import os
import threading
from collections import Counter, defaultdict
from contextlib import suppress

from sluice_sandbox import ApiError, run

_CHART = {
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "templates/settings.yaml": """
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {edition: "{{ .Values.edition }}", colour: "{{ .Values.colour }}"}
""",
    "templates/rollout.yaml": """
{{- if .Values.rollout }}
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        sandbox.sluice.dev/error-rate: "{{ eq .Values.badIn .Values.cluster | ternary 0.5 0 }}"
    spec:
      containers: [{name: main, image: "web:{{ .Values.edition }}"}]
  strategy:
    canary:
      steps:
        - setWeight: 50
        {{- if eq .Values.badIn .Values.cluster }}
        - analysis:
            templates: [{templateName: error-rate}]
            args: [{name: hash, valueFrom: {podTemplateHashValue: Latest}}]
        {{- end }}
        - pause: {duration: {{ .Values.pause }}}
{{- end }}
""",
}


class ChartInGit:
    """Each commit is a new edition of the chart, which its objects carry."""

    def __init__(self, folder, **values):
        self.url = f"file://{folder}"
        self.editions = {}  # by commit
        self._folder = folder
        self._values = {"colour": "none", "badIn": "-", "cluster": "", "pause": "200ms", **values}
        for name, text in _CHART.items():
            (folder / "web" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "web" / name).write_text(text)
        self._git("init", "--initial-branch=main")
        self.commit()

    def commit(self, files=None, **values):
        """Returns the commit. The values hold for this edition alone."""
        edition = str(len(self.editions) + 1)
        lines = [f'{k}: "{v}"' for k, v in {**self._values, **values, "edition": edition}.items()]
        for name, text in {"web/values.yaml": "\n".join(lines), **(files or {})}.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text)
        self._git("add", "--all")
        self._git(
            "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", edition
        )
        self.head = self._git("rev-parse", "HEAD")
        self.editions[self.head] = edition
        return self.head

    def source(self, **more):
        return {"repoURL": self.url, "path": "web", "targetRevision": "main", **more}

    def _git(self, *args):
        return run("git", "-C", self._folder, *args, env={"GIT_CONFIG_GLOBAL": os.devnull}).strip()


def step(wave, **more):
    expression = {"key": "rolloutWave", "operator": "In", "values": [wave]}
    return {"matchExpressions": [expression], **more}


def application_set(generator, source, destination, steps, *, kind="RollingSync", **strategy):
    """The set "web". Its generator gives `name` and `values.wave`."""
    policy = {
        "automated": {"prune": True, "selfHeal": True},
        "syncOptions": ["ApplyOutOfSyncOnly=true", "CreateNamespace=true"],
    }
    holder = kind[0].lower() + kind[1:]
    spec = {"project": "default", "source": source, "destination": destination}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web"},
        "spec": {
            "generators": [generator],
            "strategy": {"type": kind, holder: {"steps": steps}, **strategy},
            "template": {
                "metadata": {"name": "{{name}}", "labels": {"rolloutWave": "{{values.wave}}"}},
                "spec": {**spec, "syncPolicy": policy},
            },
        },
    }


def listed(**waves):
    """A list generator, from each Application's name to its wave."""
    return {"list": {"elements": [{"name": k, "values": {"wave": v}} for k, v in waves.items()]}}


def release(kube, phase, revision=None, words="", timeout=180):
    """Waits for status.release, and returns it."""
    __tracebackhide__ = True

    def reached(obj):
        seen = obj["status"]["release"]
        assert seen["phase"] == phase and words in seen["message"], seen
        assert seen["generation"] == obj["metadata"]["generation"], seen
        assert revision in (None, seen["versions"][0]["revision"]), seen
        return True

    return kube.wait_for("ApplicationSet", "web", reached, timeout=timeout)["status"]["release"]


class Witness:
    """Records every version of some objects. The sandbox's clusters share one etcd, so their
    resourceVersions put all of them in one order."""

    def __init__(self):
        self._records = []
        self._watched = []

    def watch(self, kube, kind, namespace=None, cluster=None):
        events = kube.watch(kind, namespace, timeout=3600)
        self._watched.append((kube, kind, namespace))

        def record():
            with suppress(OSError, ApiError):  # the sandbox has gone
                for _, obj in events:
                    self._records.append((_version(obj), kind, cluster, obj))

        threading.Thread(target=record, daemon=True).start()

    def note(self, kube, what):
        """Puts something that happened outside Kubernetes in the same order."""
        now = _version(kube.request("GET", kube.path("ConfigMap")))
        self._records.append((now + 0.5, "note", None, what))

    def has_caught_up(self):
        seen = {record[0] for record in self._records}
        return all(
            _version(obj) in seen
            for kube, kind, namespace in self._watched
            for obj in kube.list(kind, namespace)
        )

    def history(self):
        return [record[1:] for record in sorted(self._records, key=lambda record: record[0])]


def _version(obj):
    return int(obj["metadata"]["resourceVersion"])


def check_waves(history, editions, waves, max_update):
    """Fails on a breach of the waves' order; returns how many syncs it checked in each wave.

    history has Applications, the Rollouts of the cluster that each is named after, and a note
    (wave, commit) for each gate that passed. waves lists the Applications of each wave. What has
    a release is judged by the Rollouts themselves, and not by what Sluice says of them.
    """
    wave_of = {name: index for index, names in enumerate(waves) for name in names}
    apps, passed, checked = {}, set(), Counter()
    synced, well, flying = {}, defaultdict(set), {}
    for kind, cluster, obj in history:
        if kind == "note":
            wave, commit = obj
            assert all(editions[commit] in well[name] for name in waves[wave]), f"early gate {obj}"
            passed.add(obj)
        elif kind == "Rollout" and (edition := _healthy_edition(obj)):
            well[cluster].add(edition)
            if flying.get(cluster) == edition:
                del flying[cluster]
        elif kind == "Application":
            name, operation = obj["metadata"]["name"], obj.get("operation")
            state = obj.get("status", {}).get("operationState", {})
            if state.get("phase") == "Succeeded":
                synced[name] = state["syncResult"]["revision"]
            is_new = operation and operation != apps.get(name, {}).get("operation")
            apps[name] = obj
            if not is_new:
                continue
            wave, commit = wave_of[name], operation["sync"]["revision"]
            if synced.get(name) != commit:
                flying[name] = editions[commit]
            assert len(flying.keys() & waves[wave]) <= max_update[wave], f"in flight: {flying}"
            going_back = any(item["name"] == "sluice.dev/rollback" for item in operation["info"])
            if going_back or synced.get(name) == commit:
                continue
            for earlier in range(wave):
                what = f"{name} got edition {editions[commit]} before"
                assert editions[commit] == "1" or (earlier, commit) in passed, f"{what} the gate"
                for other in waves[earlier]:
                    assert synced.get(other) == commit, f"{what} {other} had synced it"
                    assert editions[commit] in well[other], f"{what} {other} was Healthy on it"
            checked[wave] += 1
    return checked


def _healthy_edition(rollout):
    status = rollout.get("status", {})
    current = status.get("observedGeneration") == str(rollout["metadata"]["generation"])
    image = rollout["spec"]["template"]["spec"]["containers"][0]["image"]
    return image.partition(":")[2] if current and status.get("phase") == "Healthy" else None
