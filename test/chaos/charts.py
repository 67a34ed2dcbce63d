"""The sets' charts. Each has a hook, and the newer ones all that makes a render hard to repeat."""

import json

import manifests
from plot import App

BUDGET_API = "policy/v1"
_NAME = "{{ .Release.Name }}"
_VERSION = "{{ .Chart.Version }}"
_LABELS = f'labels: {{app: "{_NAME}", version: "{_VERSION}"}}'

_SECRET = f"""\
{{{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}}}
apiVersion: v1
kind: Secret
metadata: {{name: "{_NAME}", {_LABELS}}}
data:
  password: {{{{ dig "data" "password" (randAlphaNum 16 | b64enc) $old }}}}
  token: {{{{ randAlphaNum 16 | b64enc }}}}
"""

# A render that went on without this kind would have the budget pruned.
_BUDGET = f"""\
{{{{- if .Capabilities.APIVersions.Has "{BUDGET_API}/PodDisruptionBudget" }}}}
apiVersion: {BUDGET_API}
kind: PodDisruptionBudget
metadata: {{name: "{_NAME}", {_LABELS}}}
spec: {{minAvailable: 1, selector: {{matchLabels: {{app: none}}}}}}
{{{{- end }}}}
"""


def hooks(app: App) -> tuple[str, ...]:
    return ("PreSync", "PostSync") if app.has_random_chart else ("PreSync",)


def files(app: App, version: str, site: manifests.Site) -> dict[str, str]:
    rollout = manifests.rollout(app, _NAME, _VERSION, site)
    templates = {hook.lower(): _hook(hook) for hook in hooks(app)}
    if app.has_random_chart:
        rollout["spec"]["template"]["metadata"]["annotations"] = {"roll": "x{{ randAlphaNum 8 }}"}
        templates |= {"secret": _SECRET, "budget": _BUDGET}
    for number, obj in enumerate([rollout, *manifests.routing(app, _NAME).objects]):
        templates[str(number)] = json.dumps(obj, indent=1)
    return {
        "Chart.yaml": json.dumps({"apiVersion": "v2", "name": app.name, "version": version}),
        **{f"templates/{name}.yaml": text for name, text in templates.items()},
    }


def _hook(phase: str) -> str:
    metadata = {
        "name": f"{_NAME}-{phase.lower()}",
        "labels": {"app": _NAME, "version": _VERSION},
        "annotations": {"argocd.argoproj.io/hook": phase},
    }
    pod = {
        "metadata": {"annotations": {"sandbox.sluice.dev/run-for": "1s"}},
        "spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "hook:1"}]},
    }
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": pod}}
    return json.dumps(job, indent=1)
