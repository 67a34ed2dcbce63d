"""What goes wrong on a first run gives one line that says what to do."""

import json
import re

import pytest

from sluice_sandbox import SLUICE_CRDS, free_port

pytestmark = pytest.mark.apply_role

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"


def assert_one_line(output, *facts):
    assert len(output.splitlines()) == 1, output
    for fact in facts:
        assert re.search(fact, output), output


def application(namespace, repository):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "web"},
        "spec": {
            "project": "default",
            "source": {"repoURL": repository, "chart": "web", "targetRevision": "1.0.0"},
            "destination": {"name": "in-cluster", "namespace": namespace},
            "syncPolicy": {"automated": {}},
        },
    }


def allow_plain_http(kube, repository):
    metadata = {"name": "charts", "labels": {"argocd.argoproj.io/secret-type": "repository"}}
    data = {"type": "helm", "url": repository, "enableOCI": "true", "insecureOCIForceHttp": "true"}
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def complaint(kube):
    app = kube.wait_for("Application", "web", lambda app: app["status"]["conditions"])
    return "\n".join(condition["message"] for condition in app["status"]["conditions"])


@pytest.mark.parametrize("command", ["controller", "status"])
@pytest.mark.parametrize("fault", ["no file", "not a kubeconfig", "no server", "wrong token"])
def test_a_wrong_kubeconfig(sandbox, sluice, tmp_path, command, fault):
    path = tmp_path / "wrong"
    config = json.loads(sandbox.cluster.kubeconfig.read_text())
    facts = ["kubeconfig"]
    if fault == "no file":
        facts += [str(path), "No such file"]
    elif fault == "not a kubeconfig":
        path.write_text("clusters: [")
        facts += [str(path)]
    elif fault == "no server":
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{(port := free_port())}"
        path.write_text(json.dumps(config))
        facts += [str(port)]
    else:
        sandbox.cluster.write_kubeconfig(path, "expired")
        facts += ["401|Unauthorized|credentials"]

    listen = [f"--listen=127.0.0.1:{free_port()}"] if command == "controller" else []
    done = sluice(command, "--kubeconfig", path, *listen, check=False)
    assert done.returncode == 1
    assert_one_line(done.stderr, *facts)


def test_missing_crds(sandbox, sluice):
    sandbox.cluster.kubectl("delete", "--filename", SLUICE_CRDS)
    try:
        done = sluice("controller", f"--listen=127.0.0.1:{free_port()}", check=False)
    finally:
        sandbox.cluster.install_crds([SLUICE_CRDS])
    assert done.returncode == 1
    assert_one_line(done.stderr, "CRD", "kubectl apply", "controller/deploy/crds")


def test_a_missing_helm(kube, namespace, controller, charts, tmp_path):
    charts.push("web", "1.0.0", {"cm.yaml": CONFIG_MAP})
    allow_plain_http(kube, repository := charts.url.removeprefix("oci://"))
    controller.start(env={"PATH": str(tmp_path)})
    kube.apply(application(namespace, repository))
    assert_one_line(complaint(kube), "helm", "PATH", "install")


def test_an_unreachable_registry(kube, namespace, controller):
    host = f"127.0.0.1:{free_port()}"
    allow_plain_http(kube, f"{host}/charts")
    controller.start()
    kube.apply(application(namespace, f"{host}/charts"))
    assert_one_line(complaint(kube), host, "connect|reach", "check")


def test_an_experiment_says_that_it_will_not_run(kube):
    made = kube.apply("{apiVersion: argoproj.io/v1alpha1, kind: Experiment, metadata: {name: web}}")
    assert made["status"] == {"message": "Sluice does not run Experiments"}
