"""The controller's cloud identity: clusters of EKS, GKE and AKS, ECR, and isolated plugins."""

import json
import os
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from sluice_sandbox import SLUICE_CRDS, Sandbox, environment, tools
from support import HttpServer, Reply, secret, wait_for
from support.applications import application, condition, config_map, set_version, settled
from support.artifacts import Repository
from support.aws import ACCOUNT, REGISTRY, USER, Aws, project_token, role, session
from support.loopback import loopback_only
from support.prying import needs_landlock
from support.registries import Ecr, following, wait_for_chart
from support.releases import release, wait_until_released
from support.unruly import Unruly

pytestmark = pytest.mark.apply_role

WEB = {"config.yaml": config_map("web", {"version": "{{ .Chart.Version }}"})}


@pytest.fixture(scope="module", autouse=True)
def account():
    tools.provide(*tools.CLUSTER_TOOLS, "helm", "docker-registry")
    with loopback_only(), HttpServer() as server:
        yield Aws(server)


@pytest.fixture
def aws(account):
    account.reset()
    return account


@pytest.fixture(scope="module")
def sandbox(account, tmp_path_factory):
    """As in EKS, the API server asks a webhook about the tokens that it does not know."""
    webhook = tmp_path_factory.mktemp("eks") / "webhook.json"
    config = {
        "clusters": [{"name": "eks", "cluster": {"server": f"{account.server.url}/eks"}}],
        "contexts": [{"name": "eks", "context": {"cluster": "eks"}}],
        "current-context": "eks",
    }
    webhook.write_text(json.dumps(config))
    flags = [f"--authentication-token-webhook-config-file={webhook}"]
    with Sandbox([SLUICE_CRDS], api_server_flags=flags, on_demand=True) as started:
        yield started


def labelled(kind, title, **keys):
    made = secret(title) | {"stringData": keys}
    made["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": kind}
    return made


def deployed(kube, version):
    kube.wait_for("ConfigMap", "web", lambda found: found["data"]["version"] == version)
    settled(kube, "web")


@pytest.fixture
def deploy(kube, cluster, namespace, charts):
    """deploy(login) releases a new version to "east": this cluster, by way of a Secret."""
    versions = (f"1.{minor}.0" for minor in range(99))
    authority = {"insecure": False, "caData": b64encode(cluster.certificate.read_bytes()).decode()}

    def deploy(login):
        config = json.dumps({**login, "tlsClientConfig": authority})
        kube.apply(labelled("cluster", "east", name="east", server=cluster.server, config=config))
        version = next(versions)
        source = {"repoURL": charts.push("web", version, WEB), "targetRevision": version}
        kube.apply(application("web", namespace, source, cluster="east"))
        return version

    return deploy


def eks(name="east", **more):
    return {"awsAuthConfig": {"clusterName": name, **more}}


def test_an_eks_secret(aws, controller, kube, deploy, tmp_path):
    controller.start(env=aws.environment("web identity", tmp_path / "token"))
    deployed(kube, deploy(eks(roleARN=role("deploy"))))
    assert set(aws.reviewed) == {session("deploy")}
    assert [aws.signer(each, "sts") for each in aws.calls("AssumeRole")] == [session("pod")]

    deploy(eks("west"))
    condition(kube, "web", "ComparisonError", "answers Unauthorized")
    aws.answers["AssumeRole"] = lambda _: Reply(403, "<Code>AccessDenied</Code>")
    deploy(eks(roleARN=role("idle")))
    denied = f"cannot assume {role('idle')}: STS: answered 403 AccessDenied"
    condition(kube, "web", "ComparisonError", f"cluster Secret east gives no credentials: {denied}")

    deployed(kube, deploy(eks()))
    assert aws.reviewed[-1] == session("pod")
    assert len(aws.calls("AssumeRoleWithWebIdentity")) == 1
    assert "k8s-aws-v1" not in controller.log()


def test_an_eks_token_ends_with_its_keys(aws, controller, kube, deploy, tmp_path):
    aws.life = 20
    controller.start(env=aws.environment("container", tmp_path / "token"))
    deployed(kube, deploy(eks()))
    before = len(aws.calls("container")), len(aws.reviewed)

    def a_new_token_was_accepted():
        deployed(kube, deploy(eks()))
        return len(aws.calls("container")) > before[0] and len(aws.reviewed) > before[1]

    wait_for(a_new_token_was_accepted)


def program(command, *args, **env):
    version = "client.authentication.k8s.io/v1beta1"
    config = {"command": command, "args": args, "env": env, "apiVersion": version}
    return {"execProviderConfig": config | {"installHint": "Ask the platform team."}}


# It stands in for each vendor's program, and like them keeps a cache in the home folder.
STAND_IN = """#!{python}
import json, os, sys
from pathlib import Path
if "deny" in sys.argv:
    sys.exit(f"refused {{sys.argv[-1]}} and {{os.environ['AAD_SERVICE_PRINCIPAL_CLIENT_SECRET']}}")
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
seen = [Path(sys.argv[0]).name, *sys.argv[1:]]
seen += map(os.getenv, ["AAD_LOGIN_METHOD", "AZURE_TENANT_ID"])
(Path.home() / "seen").write_text(json.dumps(seen))
asked["status"] = dict(token="{token}", expirationTimestamp="2099-01-01T00:00:00Z")
print(json.dumps(asked))
"""


def test_gke_and_aks_secrets(controller, kube, cluster, deploy, tmp_path):
    programs, home = tmp_path / "bin", tmp_path / "home"
    programs.mkdir()
    home.mkdir()
    env = {"PATH": f"{programs}:{environment()['PATH']}", "HOME": str(home)}
    controller.start(env=env | {"AZURE_TENANT_ID": "from-the-pod"})

    version = deploy(program("argocd-k8s-auth", "gcp"))
    missing = condition(kube, "web", "ComparisonError", "argocd-k8s-auth is not installed")
    assert "in the image (docs/cloud.md has a recipe). Ask the platform team." in missing
    for name in ("argocd-k8s-auth", "gke-gcloud-auth-plugin", "kubelogin"):
        (programs / "new").write_text(STAND_IN.format(python=sys.executable, token=cluster.token))
        (programs / "new").chmod(0o755)
        (programs / "new").rename(programs / name)
    deployed(kube, version)

    for *argv, method in [
        ("argocd-k8s-auth", "azure", "workloadidentity"),
        ("gke-gcloud-auth-plugin", "--use_application_default_credentials", ""),
        ("kubelogin", "get-token", "--login", "workloadidentity", ""),
    ]:
        deployed(kube, deploy(program(*argv, AAD_LOGIN_METHOD=method)))
        assert json.loads((home / "seen").read_text()) == [*argv, method, "from-the-pod"]

    hidden = {"AAD_SERVICE_PRINCIPAL_CLIENT_SECRET": "open-sesame"}
    deploy(program("kubelogin", "deny", "--client-secret", "hunter2-hunter2", **hidden))
    condition(kube, "web", "ComparisonError", "refused ***** and *****")


def test_logins_that_hang_hold_up_no_other(controller, kube, cluster, charts, deploy, tmp_path):
    """Each program waits for a writer of the pipe, which comes only after the release."""
    pipe, calls = tmp_path / "pipe", tmp_path / "calls"
    os.mkfifo(pipe)
    calls.mkdir()
    controller.start()
    source = {"repoURL": charts.push("idle", "1.0.0", WEB), "targetRevision": "1.0.0"}
    for number in range(6):
        name = f"stuck-{number}"
        config = json.dumps(
            program("sh", "-c", 'touch "$0"; cat "$1"', f"{calls}/{name}", str(pipe))
        )
        server = f"{cluster.server}/{name}"
        kube.apply(labelled("cluster", name, name=name, server=server, config=config))
        kube.apply(application(name, kube.namespace, source, cluster=name))
    wait_for(lambda: len(list(calls.iterdir())) == 6, "all six logins")

    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential"}
    answer = json.dumps(credential | {"status": {"token": cluster.token}})
    deployed(kube, deploy(program("echo", answer)))
    pipe.write_text("")


@pytest.fixture
def ecr(aws, sandbox, kube, http_server):
    """An imitation that takes moto's password. A Secret with no login makes it ECR's proxy."""
    imitation = Ecr(http_server, sandbox.registry)
    imitation.basic = "Basic " + b64encode(f"AWS:{ACCOUNT}-auth-token".encode()).decode()
    route = {"proxy": http_server.url, "insecureOCIForceHttp": "true"}
    kube.apply(labelled("repo-creds", "route", url=REGISTRY, **route))
    return imitation


def test_charts_and_plugins_come_from_ecr(aws, ecr, sandbox, controller, kube, charts, tmp_path):
    url = charts.push("web", "1.0.0", WEB).replace(sandbox.registry, REGISTRY)
    repository = Repository(sandbox.registry, f"{kube.namespace}/check")
    repository.push("v1", Unruly(tmp_path).script("--label", "from ECR"))
    plugins = {"check": repository.location("v1", REGISTRY)}
    controller.start(step_plugins=plugins, env=aws.environment("container", tmp_path / "token"))
    kube.apply(application("web", kube.namespace, {"repoURL": url, "targetRevision": "1.0.0"}))
    deployed(kube, "1.0.0")
    release(kube, {"plugin": {"name": "check"}})
    assert [each["message"] for each in wait_until_released(kube)] == ["from ECR"]
    logins = aws.calls("GetAuthorizationToken")
    assert {aws.signer(each, "ecr") for each in logins} == {session("pod", "eks")}


def test_ecr_logins(aws, ecr, sandbox, controller, kube, charts):
    url = charts.push("web", "1.0.0", WEB).replace(sandbox.registry, REGISTRY)
    denied = {"__type": "AccessDeniedException", "message": "not allowed"}
    aws.answers["GetAuthorizationToken"] = lambda _: Reply(400, denied)
    controller.start(env=aws.environment("keys"))
    kube.apply(application("web", kube.namespace, {"repoURL": url, "targetRevision": "1.0.0"}))
    condition(kube, "web", "ComparisonError", "cannot log in to ECR: answered 400 AccessDenied")

    # moto's logins have always expired, so this one shows that a login is kept.
    login = {"authorizationToken": ecr.basic.removeprefix("Basic "), "expiresAt": 4e9}
    aws.answers["GetAuthorizationToken"] = lambda _: Reply(200, {"authorizationData": [login]})
    charts.push("web", "1.1.0", WEB)
    set_version(kube, "1.1.0")
    deployed(kube, "1.1.0")
    assert aws.signer(aws.calls("GetAuthorizationToken")[-1], "ecr") == USER
    aws.reset()
    charts.push("web", "1.2.0", WEB)
    set_version(kube, "1.2.0")
    deployed(kube, "1.2.0")
    assert not aws.calls("GetAuthorizationToken")

    # A Secret that an object names may have its own proxy, so it never gets that login.
    with HttpServer() as proxy:
        Ecr(proxy, sandbox.registry)
        empty = json.dumps({"auths": {REGISTRY: {}}})
        kube.apply(secret("mine", **{".dockerconfigjson": empty, "proxy": proxy.url}))
        kube.apply(following("other", {"repoURL": url}, pull_secret="pullsecret:mine"))
        wait_for_chart(kube, "other", error="401")
        assert {each.headers.get("Authorization") for each in proxy.requests} == {None}


def run(name, provider, **metric):
    metrics = [{"name": "m", "provider": provider, "consecutiveErrorLimit": 0, **metric}]
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun"}
    return head | {"metadata": {"name": name}, "spec": {"metrics": metrics}}


def variables_of(controller, plugin):
    """The environment of the controller's child that runs that program."""
    for children in Path(f"/proc/{controller.pid}/task").glob("*/children"):
        for pid in children.read_text().split():
            if Path(f"/proc/{pid}/exe").resolve().name == plugin:
                return Path(f"/proc/{pid}/environ").read_text()
    raise AssertionError(f"{plugin} is not running")


@needs_landlock
@pytest.mark.parametrize("alone", [True, False], ids=["own folder", "shared folder"])
def test_isolated_plugins_get_the_token(aws, controller, kube, http_server, tmp_path, alone):
    aws.life = 200  # so that each measurement reads the token
    answer = {"MetricDataResults": [{"Id": "a", "Values": [0.5, 1], "Timestamps": [60, 0]}]}
    aws.answers["GetMetricData"] = lambda _: Reply(200, answer)
    env = aws.environment("container", tmp_path / "token")
    if not alone:
        (tmp_path / "token/neighbour").write_text("another secret")
    controller.start(env=env)

    def measure(name):
        provider = {"cloudWatch": {"metricDataQueries": [{"id": "a", "expression": "1"}]}}
        passes = "len(result[0].Values) >= 2 and all(result[0].Values, {# <= 1})"
        kube.apply(run(name, provider, successCondition=passes))
        kube.wait_for("AnalysisRun", name, phase="Successful")
        return aws.calls("container")[-1].headers["Authorization"]

    assert measure("first") == "pod-token-1"
    aws.pod_token = "pod-token-2"
    project_token(tmp_path / "token", aws.pod_token)
    # A shared folder stays closed, with whatever is put there later.
    assert measure("second") == ("pod-token-2" if alone else "pod-token-1")

    kube.apply(run("web", {"web": {"url": http_server.reply("/", body="1")}}))
    kube.wait_for("AnalysisRun", "web", phase="Successful")
    assert "AWS_" not in variables_of(controller, "web")
    assert "AWS_REGION" in variables_of(controller, "cloudwatch")
