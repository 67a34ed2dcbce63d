"""The Kubernetes client against the real API server: credentials, paging and broken connections."""

import json
import ssl
import subprocess
import sys
import threading
import time
from base64 import b64encode

import pytest
import yaml

from sluice_sandbox import Relay, environment
from support import HttpServer, Reply, rollout, wait_for
from support.identity import client_certificate, grant, is_allowed

INSTANCE_ID = "argo-rollouts.argoproj.io/controller-instance-id"
ANY_PORT = ("--listen", "127.0.0.1:0")


def failing_run(name, value="b", **labels):
    """The smallest object that the controller answers: a run that ends in Error."""
    metric = {"name": "m", "consecutiveErrorLimit": 0, "provider": {"nowhere": {"a": value}}}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AnalysisRun",
        "metadata": {"name": name, "labels": labels},
        "spec": {"metrics": [metric]},
    }


def probe(kube, name, **labels):
    kube.create(failing_run(name, **labels))


def assert_answered(kube, name):
    probe(kube, name)
    kube.wait_for("AnalysisRun", name, phase="Error")


def rewrite(controller, *, user=None, **cluster):
    """Changes the controller's kubeconfig, and returns the token that it held."""
    config = yaml.safe_load(controller.kubeconfig.read_text())
    token = config["users"][0]["user"]["token"]
    config["users"][0]["user"] = user or {"token": token}
    config["clusters"][0]["cluster"].update(cluster)
    controller.kubeconfig.write_text(yaml.safe_dump(config))
    return token


def start(controller):
    controller.start("--controllers", "analysis")


def test_client_certificate(sandbox, kube, controller, tmp_path):
    certificate, key = client_certificate(sandbox.cluster, f"/CN={controller.user}", tmp_path)
    data = b64encode(certificate.read_bytes()).decode()
    rewrite(controller, user={"client-certificate-data": data, "client-key": str(key)})
    start(controller)
    assert_answered(kube, "by-certificate")


def test_exec_credentials_are_fetched_again_when_refused(kube, controller, tmp_path):
    token = rewrite(controller)
    script = """
import json, os, pathlib, sys
assert json.loads(os.environ["KUBERNETES_EXEC_INFO"])["kind"] == "ExecCredential"
runs = pathlib.Path(sys.argv[1])
token = os.environ["TOKEN"] if runs.exists() else "stale"
runs.touch()
print(json.dumps({"kind": "ExecCredential", "status": {"token": token}}))
"""
    program = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script, str(tmp_path / "runs")],
        "env": [{"name": "TOKEN", "value": token}],
    }
    rewrite(controller, user={"exec": program})
    start(controller)
    assert_answered(kube, "by-exec")
    assert token not in controller.log()


def test_a_rotated_token_file_is_read_again(sandbox, kube, controller):
    def bound_token(secret):
        kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret}})
        binding = ("--bound-object-kind", "Secret", "--bound-object-name", secret)
        return sandbox.cluster.kubectl("create", "token", "sluice", "-n", kube.namespace, *binding)

    def is_refused(token):
        flags = ("--kubeconfig", sandbox.cluster.kubeconfig, "--token", token.strip())
        asked = subprocess.run(
            ["kubectl", *flags, "auth", "whoami"],
            check=False,
            capture_output=True,
            env=environment(),
        )
        return b"Unauthorized" in asked.stderr

    path = controller.kubeconfig.with_suffix(".token")
    path.write_text(first := bound_token("first"))
    rewrite(controller, user={"tokenFile": path.name})
    start(controller)

    path.write_text(bound_token("second"))
    kube.delete("Secret", "first")
    wait_for(lambda: is_refused(first))
    assert_answered(kube, "after-rotation")


def test_the_server_name_is_checked(kube, controller, sluice):
    rewrite(controller, **{"tls-server-name": "elsewhere.invalid"})
    refused = sluice("controller", "--kubeconfig", controller.kubeconfig, *ANY_PORT, check=False)
    assert refused.returncode == 1
    assert "certificate" in refused.stderr

    rewrite(controller, **{"tls-server-name": "localhost"})
    start(controller)
    assert_answered(kube, "by-name")


def test_lists_in_pages_and_is_silent_at_rest(kube, controller):
    for number in range(120):
        probe(kube, f"run-{number}")
    start(controller)
    wait_for(lambda: all(r["status"]["phase"] == "Error" for r in kube.list("AnalysisRun")))
    assert any("continue=" in event["requestURI"] for event in controller.requests())

    controller.stop()
    before = len(controller.writes())
    controller.restart()
    assert_answered(kube, "last")
    assert not [write for write in controller.writes()[before:] if "run-" in write]


def test_resumes_after_the_api_server_restarts(sandbox, kube, controller):
    start(controller)
    assert_answered(kube, "before")
    sandbox.cluster.stop_api_server()
    wait_for(lambda: "cannot reach the API server" in controller.log())
    assert not controller._ready()
    sandbox.cluster.start_api_server()
    assert_answered(kube, "after")
    wait_for(controller._ready)


def test_leaves_a_connection_that_went_silent(sandbox, kube, controllers):
    """Two controllers wait out their 35 s together: one loses its requests, one its watches."""
    with Relay(sandbox.cluster) as first, Relay(sandbox.cluster) as second:
        muted = []
        for name, relay, place in (("requests", first, 0), ("watches", second, 1)):
            controller = controllers()
            rewrite(controller, server=relay.server)
            controller.start("--controllers=analysis", f"--instance-id={name}")
            probe(kube, f"before-{name}", **{INSTANCE_ID: name})
            kube.wait_for("AnalysisRun", f"before-{name}", phase="Error")
            muted.append(relay.connections()[place])
            muted[-1].mute()
            probe(kube, name, **{INSTANCE_ID: name})

        for name in ("watches", "requests"):
            kube.wait_for("AnalysisRun", name, phase="Error", timeout=75)  # a watch lasts 90 s
        assert all(each.lost_bytes and each.abandoned for each in muted)


@pytest.mark.parametrize(
    "value", ["[" * 9000 + "]" * 9000, '{"a\\u0000": 1}', "1e20"], ids=["deep", "nul", "huge"]
)
def test_an_odd_object_that_the_server_took_harms_no_other(sandbox, kube, controller, value):
    def kubectl(*args, stdin=""):  # Python's own JSON cannot go as deep
        return sandbox.cluster.kubectl("-n", kube.namespace, *args, stdin=stdin)

    def create(name):
        text = json.dumps(failing_run(name, "VALUE")).replace('"VALUE"', value)
        kubectl("create", "--raw", kube.path("AnalysisRun"), "-f", "-", stdin=text)

    try:
        create("listed")
        start(controller)
        create("watched")
        assert_answered(kube, "plain")
        phases = ("get", "analysisruns", "-o", "jsonpath={.items[*].status.phase}")
        wait_for(lambda: kubectl(*phases) == "Error Error Error")
    finally:
        kubectl("delete", "analysisruns", "--all")


def test_writes_that_hang_in_a_webhook_hold_up_no_other_object(sandbox, kube, controller):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sandbox.cluster.certificate, sandbox.cluster.key)
    released = threading.Event()

    def admit(request):
        review = request.json()
        if not review["request"]["dryRun"]:
            released.wait()
        return Reply(
            200, {**review, "response": {"uid": review["request"]["uid"], "allowed": True}}
        )

    def is_in_force():
        path = kube.path("AnalysisRun", "stuck-0") + "?dryRun=All"
        kube.request(
            "PATCH", path, {"status": {"phase": "Running"}}, "application/merge-patch+json"
        )
        return server.requests

    with HttpServer(tls) as server:
        authority = b64encode(sandbox.cluster.certificate.read_bytes()).decode()
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["analysisruns"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": {"url": server.route("/", admit), "caBundle": authority},
            "rules": [{**rule, "operations": ["UPDATE"]}],
            "objectSelector": {"matchLabels": {"stuck": kube.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        kube.create(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": kube.namespace},
                "webhooks": [webhook],
            }
        )
        for number in range(12):
            probe(kube, f"stuck-{number}", stuck=kube.namespace)
        wait_for(is_in_force)
        start(controller)

        assert_answered(kube, "free")
        assert not [write for write in controller.writes() if "analysisruns stuck" in write]
        released.set()
        wait_for(lambda: all(r["status"]["phase"] == "Error" for r in kube.list("AnalysisRun")))


@pytest.mark.forbidden("replicasets")
def test_a_kind_that_may_be_listed_but_not_watched_stays_failed(kube, controller):
    def refusals():
        return [r for r in controller.requests() if r["responseStatus"]["code"] == 403]

    for role in kube.list("ClusterRole"):
        if role["metadata"]["name"].startswith("sluice"):
            for rule in role.get("rules") or []:
                if "replicasets" in rule["resources"]:
                    rule["verbs"] = [verb for verb in rule["verbs"] if verb != "watch"]
            kube.patch("ClusterRole", role["metadata"]["name"], {"rules": role["rules"]})
    wait_for(lambda: not is_allowed(kube, verb="watch", group="apps", resource="replicasets"))
    controller.start("--controllers", "rollout")
    kube.apply(rollout("web"))
    wait_for(lambda: len(refusals()) >= 4)
    assert controller.log().count('cannot watch resource "replicasets"') == 1

    grant(kube)
    kube.wait_for("Rollout", "web", phase="Healthy")


def test_waits_as_long_as_a_429_asks(kube, controller, http_server):
    arrivals = []

    def throttle_once(_):
        arrivals.append(time.monotonic())
        if len(arrivals) == 1:
            return Reply(429, "slow down", {"Retry-After": "2"})
        return Reply(200, {"metadata": {"resourceVersion": "1"}, "items": []})

    http_server.reply("*", body={"metadata": {"resourceVersion": "1"}, "items": []})
    http_server.route("/apis/argoproj.io/v1alpha1/analysisruns", throttle_once)
    rewrite(controller, server=http_server.url)
    start(controller)
    wait_for(lambda: len(arrivals) > 1)
    assert arrivals[1] - arrivals[0] > 1.9


# Last, because the sandbox makes no pods afterwards.
def test_goes_on_after_a_restore_of_etcd(sandbox, kube, controller):
    probe(kube, "undone")
    metadata = {"name": "sluice"}
    kube.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
    sandbox.back_up_etcd()
    controller.start("--controllers=analysis", "--leader-elect", "--lease-duration=3s")
    kube.wait_for("AnalysisRun", "undone", phase="Error")
    kube.patch("AnalysisRun", "undone", {"metadata": {"annotations": {"lost": "yes"}}})

    sandbox.restore_etcd()
    assert "annotations" not in kube.wait_for("AnalysisRun", "undone", phase="Error")["metadata"]
    assert_answered(kube, "new")
