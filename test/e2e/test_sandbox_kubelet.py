"""The simulated kubelet, under the real workload controllers, and the fixtures that use it."""

import time

import pytest

from sluice_sandbox import run
from support import wait_for


def pod_template(annotations=None, container=None, **spec):
    return {
        "metadata": {
            "labels": {"app": "web"},
            "annotations": {f"sandbox.sluice.dev/{k}": v for k, v in (annotations or {}).items()},
        },
        "spec": {"containers": [{"name": "main", "image": "web:1", **(container or {})}], **spec},
    }


def create_pod(kube, *args, name="web", **spec):
    pod = {"apiVersion": "v1", "kind": "Pod", **pod_template(*args, **spec)}
    pod["metadata"]["name"] = name
    kube.create(pod)


def create_workload(kube, api_version, kind, **spec):
    kube.apply({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec})


def has_condition(obj, name):
    return any(c["type"] == name and c["status"] == "True" for c in obj["status"]["conditions"])


def is_ready(pod):
    return has_condition(pod, "Ready")


def test_a_deployment_becomes_available_and_its_traffic_is_scraped(sandbox, kube, namespace):
    template = pod_template({"error-rate": "0.25"})
    selector = {"matchLabels": {"app": "web"}}
    create_workload(
        kube, "apps/v1", "Deployment", replicas=20, selector=selector, template=template
    )
    kube.wait_for("Deployment", "web", availableReplicas=20)

    pods = f'{{namespace="{namespace}", app="web", cluster="local"}}'
    wait_for(lambda: sandbox.query(f"count(http_requests_total{pods})") == [20])
    ratio = sandbox.query(f"sum(http_errors_total{pods}) / sum(http_requests_total{pods})")
    assert ratio == [pytest.approx(0.25)]

    kube.delete("Deployment", "web")
    wait_for(lambda: not kube.list("Pod"))
    wait_for(lambda: not sandbox.query(f"http_requests_total{pods}"))


def test_readiness_follows_the_annotation_of_a_live_pod(kube):
    create_pod(kube, {"ready": "false"})
    assert not is_ready(kube.wait_for("Pod", "web", phase="Running"))
    kube.patch("Pod", "web", {"metadata": {"annotations": {"sandbox.sluice.dev/ready": "true"}}})
    kube.wait_for("Pod", "web", is_ready)


def test_a_readiness_gate_holds_a_pod(kube):
    create_pod(kube, readinessGates=[{"conditionType": "example.com/gate"}])
    assert not is_ready(kube.wait_for("Pod", "web", lambda p: has_condition(p, "ContainersReady")))
    opened = {"status": {"conditions": [{"type": "example.com/gate", "status": "True"}]}}
    kube.patch("Pod", "web", opened, subresource="status", type="strategic")
    kube.wait_for("Pod", "web", is_ready)


@pytest.mark.parametrize(
    ("annotations", "container"),
    [
        ({"ready-after": "1s"}, {}),
        ({}, {"readinessProbe": {"initialDelaySeconds": 1, "tcpSocket": {"port": 80}}}),
        ({}, {"lifecycle": {"postStart": {"exec": {"command": ["sleep", "1"]}}}}),
    ],
)
def test_readiness_can_be_delayed(kube, annotations, container):
    start = time.monotonic()
    create_pod(kube, annotations, container)
    kube.wait_for("Pod", "web", is_ready)
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("annotations", "container", "reason", "message"),
    [
        ({}, {"image": "web:does-not-exist"}, "ImagePullBackOff", "web:does-not-exist"),
        ({}, {"command": ["/bad-command"]}, "CrashLoopBackOff", "128"),
        ({"exit-code": "3"}, {}, "CrashLoopBackOff", "3"),
        ({"error-rate": "2"}, {}, "CreateContainerConfigError", "error-rate: '2' is not between"),
    ],
)
def test_a_broken_pod_says_why(kube, annotations, container, reason, message):
    create_pod(kube, annotations, container)
    pod = kube.wait_for("Pod", "web", lambda pod: pod["status"]["containerStatuses"])
    waiting = pod["status"]["containerStatuses"][0]["state"]["waiting"]
    assert waiting["reason"] == reason
    assert message in waiting["message"]
    assert not is_ready(pod)


@pytest.mark.parametrize(
    ("script", "condition", "exit_code"),
    [
        ("./migrate --all", "Complete", 0),
        ("sleep 0.2 && exit 7", "Failed", 7),
        ("false || echo fine", "Complete", 0),
        ("false && exit 0; exit", "Failed", 1),
    ],
)
def test_a_job_ends_as_its_command_would(kube, script, condition, exit_code):
    template = pod_template({}, {"command": ["sh", "-c"], "args": [script]}, restartPolicy="Never")
    create_workload(kube, "batch/v1", "Job", backoffLimit=0, template=template)
    kube.wait_for("Job", "web", lambda job: has_condition(job, condition))
    (pod,) = kube.list("Pod")
    assert pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == exit_code


def test_a_job_is_killed_at_its_deadline(kube):
    template = pod_template({"run-for": "1h"}, restartPolicy="Never")
    create_workload(kube, "batch/v1", "Job", activeDeadlineSeconds=1, template=template)
    kube.wait_for("Job", "web", lambda job: has_condition(job, "Failed"))


def test_a_pre_stop_hook_keeps_a_deleted_pod_for_its_grace_period(kube):
    create_pod(kube, {}, {"lifecycle": {"preStop": {"exec": {"command": ["sleep", "1h"]}}}})
    kube.wait_for("Pod", "web", is_ready)
    changes = kube.watch("Pod")
    kube.delete("Pod", "web", gracePeriodSeconds=600)
    # The kubelet takes changes in order, so it has seen the deletion once a later pod is ready.
    create_pod(kube, {}, name="later")
    kube.wait_for("Pod", "later", is_ready)
    assert "deletionTimestamp" in kube.get("Pod", "web")["metadata"]
    kube.delete("Pod", "web", gracePeriodSeconds=1)
    assert any(change == "DELETED" for change, _ in changes)


def test_pods_start_again_after_an_outage_of_the_api_server(sandbox, kube):
    sandbox.cluster.stop_api_server()
    with pytest.raises(ConnectionError):
        kube.list("Pod")
    sandbox.cluster.start_api_server()
    create_pod(kube)
    kube.wait_for("Pod", "web", is_ready)


def test_a_remote_cluster_has_its_own_pods_and_traffic(sandbox, kube, namespace, remotes):
    (east,) = remotes("east")
    create_pod(east.kube)
    wait_for(
        lambda: sandbox.query(f'http_requests_total{{cluster="east",namespace="{namespace}"}}')
    )
    assert kube.list("Pod") == []


def test_a_pushed_chart_can_be_pulled(charts):
    url = charts.push("web", "1.2.3", {}, values={"colour": "blue"})
    assert "colour: blue" in run("helm", "show", "values", "--plain-http", url, "--version=1.2.3")


def test_the_audit_log_counts_the_writes_of_the_controller_alone(sandbox, kube, controller):
    def as_controller(*args):
        return sandbox.cluster.kubectl(f"--kubeconfig={controller.kubeconfig}", *args)

    controller.allow("", "pods", "delete")
    controller.allow("", "pods", "watch")  # It adds to the first.
    controller.allow("", "pods/log", "get")
    create_pod(kube)
    as_controller("get", "pods")
    as_controller("delete", "pod", "web", "--dry-run=server")
    as_controller("delete", "pod", "web", "--wait=false")
    assert wait_for(controller.writes) == ["delete pods web"]
