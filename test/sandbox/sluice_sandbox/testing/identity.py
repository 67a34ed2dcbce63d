"""Who the controller is to the API server: the shipped ServiceAccount, under the shipped RBAC."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import pytest
import yaml

from ..cluster import Cluster
from ..installation import sluice_program
from ..kube import Object
from ..processes import run
from .client import Client
from .waiting import wait_for

SERVICE_ACCOUNT = "sluice"
RBAC = "rbac.authorization.k8s.io"
_IDENTITY_KIND = re.compile(r"^kind: (ServiceAccount|(Cluster)?Role(Binding)?)$", re.M)


def user_in(namespace: str) -> str:
    return f"system:serviceaccount:{namespace}:{SERVICE_ACCOUNT}"


def grant(kube: Client, apply_role: bool = False) -> str:
    """Installs the ServiceAccount and its roles with kube's namespace as home. Returns the user."""
    printed = run(
        sluice_program(), "install", "-n", kube.namespace, *(["--apply-role"] * apply_role)
    )
    documents = filter(_IDENTITY_KIND.search, printed.split("\n---\n"))
    _install(kube, [yaml.safe_load(document) for document in documents])
    return user_in(kube.namespace)


def allow(kube: Client, group: str, resource: str, verbs: Iterable[str]) -> None:
    """Grants something more, in every namespace."""
    rules = [{"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}]
    digest = hashlib.sha256(repr(rules).encode()).hexdigest()[:8]
    metadata = {"name": f"{kube.namespace}-{digest}"}
    role = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules}
    _install(kube, [role, _binding(kube, metadata["name"], None)])


def bind(kube: Client, cluster_role: str, namespace: str) -> None:
    """Grants an installed ClusterRole in one namespace."""
    _install(kube, [_binding(kube, cluster_role, namespace)])


def is_allowed(kube: Client, **attributes: str) -> bool:
    """Asks the API server about the ServiceAccount in kube's namespace."""
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": {"user": user_in(kube.namespace), "resourceAttributes": attributes},
    }
    return bool(kube.create(review)["status"]["allowed"])


def check_nothing_denied(cluster: Cluster, namespace: str, expected: Iterable[str]) -> None:
    """Fails if the audit log shows that RBAC denied a resource that is not among the expected."""
    __tracebackhide__ = True
    denied = {
        _attributes(event)
        for event in cluster.audit_log(user_in(namespace))
        if event.get("annotations", {}).get("authorization.k8s.io/decision") == "forbid"
        and event.get("objectRef", {}).get("resource") not in (None, *expected)
    }
    # An API server that is starting denies everything until it has loaded the roles.
    if denied:
        cluster.start_api_server()
    kube = Client(cluster, namespace)
    lines = [" ".join(v for _, v in each) for each in denied if not is_allowed(kube, **dict(each))]
    if lines:
        advice = (
            "Grant these with controller.allow(), or mark the test `forbidden` or `apply_role`."
        )
        pytest.fail("\n  ".join([f"RBAC denied the controller. {advice}", *sorted(lines)]), False)


def _attributes(event: Object) -> tuple[tuple[str, str], ...]:
    ref = {"verb": event["verb"], "group": event["objectRef"].get("apiGroup"), **event["objectRef"]}
    keys = ("verb", "group", "resource", "subresource", "namespace", "name")
    return tuple((key, ref[key]) for key in keys if ref.get(key))


def _binding(kube: Client, cluster_role: str, namespace: str | None) -> Object:
    return {
        "apiVersion": f"{RBAC}/v1",
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": {"name": cluster_role, **({"namespace": namespace} if namespace else {})},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": cluster_role},
        "subjects": [
            {"kind": "ServiceAccount", "name": SERVICE_ACCOUNT, "namespace": kube.namespace}
        ],
    }


def _install(kube: Client, objects: list[Object]) -> None:
    for obj in objects:
        kube.apply(obj)
    for obj in objects:
        if "roleRef" in obj:
            _wait_until_in_force(kube, obj)


def _wait_until_in_force(kube: Client, binding: Object) -> None:
    rule = kube.get(binding["roleRef"]["kind"], binding["roleRef"]["name"])["rules"][0]
    sample = {
        "verb": rule["verbs"][0],
        "group": rule["apiGroups"][0],
        "resource": rule["resources"][0],
        "namespace": binding["metadata"].get("namespace", ""),
    }
    wait_for(lambda: is_allowed(kube, **sample), f"the right to {sample}")


def client_certificate(cluster: Cluster, subject: str, folder: Path) -> tuple[Path, Path]:
    """Returns the paths of a certificate that the cluster trusts, and of its key."""
    certificate, key = folder / "user.crt", folder / "user.key"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"),
        *("-subj", subject, "-addext", "basicConstraints=CA:FALSE"),
        *("-CA", cluster.certificate, "-CAkey", cluster.key),
        *("-keyout", key, "-out", certificate),
    )
    return certificate, key
