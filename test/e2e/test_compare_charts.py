"""scripts/compare-charts on charts of our own: Sluice ends with the objects that Helm does."""

import subprocess

import pytest

from support import CHECKOUT, SLUICE
from support.applications import deployment, job, service
from support.charts import write_chart


def hook(obj, when, policy=None):
    policies = {"helm.sh/hook-delete-policy": policy} if policy else {}
    obj["metadata"]["annotations"] = {"helm.sh/hook": when, **policies}
    return obj


def shop(version):
    """Hooks that wait for a load balancer, a value that is set, and an object that leaves."""
    balancer = service("shop")
    balancer["spec"]["type"] = "LoadBalancer"
    return {
        "deployment.yaml": deployment("shop", image=f"shop:{version}"),
        "service.yaml": balancer,
        "migrate.yaml": hook(job("migrate"), "pre-install,pre-upgrade"),
        "announce.yaml": hook(job("announce"), "post-install,post-upgrade", "hook-succeeded"),
        "settings.yaml": """
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: "settings-{{ .Chart.Version }}"}
            data: {size: "{{ .Values.size }}"}
            """,
    }


OPERATOR = {
    "crd.yaml": """
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.test}
        spec:
          group: example.test
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
        """,
    "webhook.yaml": """
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: operator}
        webhooks:
          - name: everything.example.test
            sideEffects: None
            admissionReviewVersions: [v1]
            clientConfig: {service: {name: operator, namespace: "{{ .Release.Namespace }}"}}
            rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]
        """,
    "kept.yaml": """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}
        data: {version: "{{ .Chart.Version }}"}
        """,
}

# One password is looked up and so kept. The token is new at each upgrade, under Helm too.
DATABASE = {
    "secret.yaml": """
        {{- $old := lookup "v1" "Secret" .Release.Namespace "database" }}
        apiVersion: v1
        kind: Secret
        metadata: {name: database}
        data:
          password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $old }}
          token: {{ randAlphaNum 16 | b64enc }}
        """,
    "statefulset.yaml": """
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: database}
        spec:
          selector: {matchLabels: {app: database}}
          template:
            metadata: {labels: {app: database}}
            spec: {containers: [{name: main, image: "database:{{ .Chart.Version }}"}]}
          volumeClaimTemplates:
            - metadata: {name: data}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
        """,
}

# Helm counts its releases, and a render by itself is always the first.
COUNTER = {
    "counter.yaml": """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: counter}
        data: {revision: "{{ .Release.Revision }}"}
        """
}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """Returns the exit status, and what was printed about each chart."""
    folder = tmp_path_factory.mktemp("charts")
    for version in ("1.9.0", "1.10.0"):
        for name, templates in {
            "shop": shop(version),
            "operator": OPERATOR,
            "database": DATABASE,
            "counter": COUNTER,
        }.items():
            write_chart(folder / f"{name}-{version}", name, version, templates, {"size": "small"})
    (folder / "shop.values.yaml").write_text("size: large\n")
    done = compare(folder)
    assert done.stderr == ""
    return done.returncode, done.stdout


def compare(*args):
    command = [CHECKOUT / "scripts/compare-charts", *args, "--sluice", SLUICE]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "line",
    [
        "shop 1.9.0 to 1.10.0: same (4 objects, hooks) Healthy",
        "operator 1.9.0 to 1.10.0: same (3 objects, CRDs, webhooks) Healthy",
        "database 1.9.0 to 1.10.0: same (3 objects, generated secrets, StatefulSets) Healthy",
    ],
)
def test_sluice_ends_with_helms_objects(compared, line):
    assert line in compared[1].splitlines(), compared[1]


def test_sluice_diff_foresees_each_upgrade(compared):
    assert compared[1].count("sluice diff was exact") == 4, compared[1]
    assert "was exact: 1 added, 1 changed, 1 hook, 1 removed, 1 unchanged" in compared[1]


def test_a_difference_is_named_and_fails_the_run(compared):
    status, printed = compared
    assert (
        "upgrade: ConfigMap counter: data.revision is '2' under Helm, '1' under Sluice" in printed
    )
    assert ", 1 different, 0 not compared" in printed
    assert status == 1


def test_a_folder_without_charts_is_no_success(tmp_path):
    done = compare(tmp_path)
    assert done.returncode == 2
    assert "holds no chart" in done.stderr
