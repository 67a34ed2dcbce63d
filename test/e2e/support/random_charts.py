"""A chart with random values and a password that it looks up, and what it has deployed."""

import base64

from .applications import application, settled
from .waiting import wait_for

RANDOM = """
    {{- $ca := genCA "ca" 1 }}
    apiVersion: v1
    kind: Secret
    metadata: {name: tls, labels: {version: "{{ .Chart.Version }}"}}
    stringData:
      ca.crt: {{ $ca.Cert | quote }}
      token: {{ randAlphaNum 16 }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "run-{{ randAlpha 5 | lower }}"}
    data: {at: "{{ now | unixEpoch }}"}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}, annotations: {roll: "x{{ randAlphaNum 8 }}"}}
        spec: {containers: [{name: main, image: "web:{{ .Chart.Version }}"}]}
"""


PASSWORD = """
    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    apiVersion: v1
    kind: Secret
    metadata: {name: db, labels: {version: "{{ .Chart.Version }}"}}
    data:
      password: {{ dig "data" "password" (randAlphaNum 12 | b64enc) $old }}
"""


CHART = {"random.yaml": RANDOM, "password.yaml": PASSWORD}


RENDERS = "sluice.dev/render"


def web(kube, url, version="1.0.0", **more):
    return application("web", kube.namespace, {"repoURL": url, "targetRevision": version}, **more)


def deployed(kube):
    """All that the chart made, by name, with each object's uid and content."""
    objects = [
        *kube.list("Secret", labels="version"),
        *kube.list("Deployment"),
        *(each for each in kube.list("ConfigMap") if each["metadata"]["name"].startswith("run-")),
    ]
    return {
        each["metadata"]["name"]: (each["metadata"]["uid"], each.get("data") or each["spec"])
        for each in objects
    }


def value(kube, name="db", key="password"):
    return base64.b64decode(kube.get("Secret", name)["data"][key]).decode()


def released(kube, version):
    def has_version():
        return kube.get("Secret", "db")["metadata"]["labels"]["version"] == version

    wait_for(lambda: kube.find("Secret", "db") and has_version())
    return settled(kube, "web")
