"""Releases to go back from."""

from support.applications import application, set_version, settled
from support.manifests import rollout

VERSION = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "{{ .Release.Name }}"}
    data: {version: "{{ .Chart.Version }}"}
    """


def canary(version, name="{{ .Release.Name }}"):
    return {"rollout.yaml": rollout(name, image=f"web:{version}", steps=[{"pause": {}}])}


def images(kube, name, namespace=None):
    """Those of the pods that a Rollout asks for."""
    return {
        each["spec"]["template"]["spec"]["containers"][0]["image"]
        for each in kube.list("ReplicaSet", namespace)
        if each["metadata"]["labels"]["app"] == name and each["spec"]["replicas"]
    }


def refusal(sluice, *args):
    done = sluice(*args, check=False)
    assert done.returncode == 1
    return done.stderr


def upgrade(kube, sluice, version):
    set_version(kube, version)
    sluice("status", "application/web", "--wait", "--for-version", version)


def install(controller, kube, charts, versions, templates, config=None, **spec):
    """Pushes those versions of a chart, and makes the Application "web" of the first."""
    controller.start(config=config)
    url, *_ = [charts.push("web", version, templates(version)) for version in versions]
    source = {"repoURL": url, "targetRevision": versions[0]}
    kube.apply(application("web", kube.namespace, source, **spec))
    settled(kube, "web")
