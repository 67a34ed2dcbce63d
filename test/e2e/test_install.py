"""The shipped manifests, and what their roles let the controller do."""

import re
import shutil

import pytest
import yaml

from sluice_sandbox import ApiError, run
from support import CHECKOUT, SLUICE, identity, rollout, wait_for
from support.applications import application, config_map
from support.pod import start_in_pod
from support.rollouts import healthy

DEPLOY = CHECKOUT / "controller/deploy"
EDITION = {"edition.yaml": config_map("edition", {"version": "{{ .Chart.Version }}"})}


def objects(text):
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def test_kustomize_and_sluice_install_agree(sluice):
    base, role = (objects(run("kustomize", "build", d)) for d in (DEPLOY, DEPLOY / "apply-role"))
    assert objects(sluice("install").stdout) == base
    assert objects(sluice("install", "--apply-role").stdout) == base | role
    crds = {key: each for key, each in base.items() if key[0] == "CustomResourceDefinition"}
    assert objects(sluice("install", "--crds").stdout) == crds


def test_one_crd_can_be_installed_beside_argos(sluice):
    printed = objects(sluice("install", "--crds", "diffs", "applicationsets").stdout)
    assert [name for _, name in printed] == ["diffs.sluice.dev", "applicationsets.argoproj.io"]
    for args, words in ((["--crds", "diffs", "dif"], "rollouts"), (["diffs"], "--crds")):
        done = sluice("install", *args, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert words in done.stderr


def test_the_image_has_the_projects_version(sluice):
    version = re.search(r"\d+\.\d+\.\d+", sluice("--version").stdout)[0]
    assert f"image: sluice:{version}\n" in (DEPLOY / "deployment.yaml").read_text()


def test_the_pods_pass_the_restricted_level(sandbox, kube, sluice):
    home, image = "1", "registry.example:5000/sluice:new"  # a name that YAML takes for a number
    printed = sluice("install", "--apply-role", "-n", home, "--image", image).stdout
    apply = ("apply", "--server-side", "--warnings-as-errors", "--filename=-")
    sandbox.cluster.kubectl(*apply, stdin=printed)
    kube = kube.within(home)
    kube.wait_for("Deployment", "sluice", readyReplicas=2)
    kube.wait_for("PodDisruptionBudget", "sluice", disruptionsAllowed=1)

    pod = kube.list("Pod")[0]
    (container,) = pod["spec"]["containers"]
    assert container["image"] == image
    assert container["securityContext"]["readOnlyRootFilesystem"]
    container["securityContext"]["allowPrivilegeEscalation"] = True
    with pytest.raises(ApiError, match='violates PodSecurity "restricted'):
        kube.create({**pod, "metadata": {"name": "lax"}})


def test_what_the_base_role_withholds(kube, controller):
    assert identity.is_allowed(kube, verb="list", resource="secrets", namespace=kube.namespace)
    for verb, group, resource in [
        ("list", "", "secrets"),
        ("create", "", "configmaps"),
        ("delete", "", "pods"),
        ("create", "apps", "deployments"),
        ("create", "argoproj.io", "applications"),
        ("patch", "coordination.k8s.io", "leases"),
        ("create", identity.RBAC, "rolebindings"),
    ]:
        elsewhere = {"verb": verb, "group": group, "resource": resource, "namespace": "default"}
        assert not identity.is_allowed(kube, **elsewhere), elsewhere


def test_in_cluster_configuration(sandbox, kube, controller, tmp_path):
    start_in_pod(controller, sandbox.cluster, shutil.copy(SLUICE, tmp_path))
    healthy(kube, rollout())
    assert f"_{controller.pid}_" in kube.get("Lease", "sluice")["spec"]["holderIdentity"]
    assert "patch rollouts/status web" in controller.writes()


def test_a_set_that_deploys_elsewhere_needs_no_apply_role(kube, controller, charts, remotes):
    (east,) = remotes("east")
    kube.apply(east.secret())
    source = {"repoURL": charts.push("web", "1.0.0", EDITION), "targetRevision": "1.0.0"}
    template = application("web-{{name}}", kube.namespace, source, cluster="{{name}}")
    waves = {"steps": [{"matchExpressions": [], "gates": [{"pause": {"duration": "1s"}}]}]}
    following = {"argocd-image-updater.argoproj.io/chart-version": "^1"}
    kube.apply(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": {"name": "web", "annotations": following},
            "spec": {
                "generators": [{"list": {"elements": [{"name": "east"}]}}],
                "strategy": {"type": "RollingSync", "rollingSync": waves},
                "template": {key: template[key] for key in ("metadata", "spec")},
            },
        }
    )

    def released(version):
        assert east.kube.get("ConfigMap", "edition")["data"] == {"version": version}
        return kube.get("ApplicationSet", "web")["status"]["release"]["phase"] == "Healthy"

    controller.start("--chart-interval=1s")
    wait_for(lambda: released("1.0.0"))
    charts.push("web", "1.1.0", EDITION)
    wait_for(lambda: released("1.1.0"))
    kube.delete("ApplicationSet", "web")
    wait_for(lambda: not east.kube.find("ConfigMap", "edition"))


@pytest.mark.forbidden("configmaps")
def test_without_the_apply_role_an_application_says_what_it_lacks(
    sandbox, kube, controller, charts
):
    source = {"repoURL": charts.push("web", "1.0.0", EDITION), "targetRevision": "1.0.0"}
    kube.apply(application("web", "default", source))
    controller.start()
    kube.wait_for("Application", "web", lambda app: "is forbidden" in str(app["status"]))
    assert not kube.find("ConfigMap", "edition", "default")
    with pytest.raises(pytest.fail.Exception, match="configmaps"):
        identity.check_nothing_denied(sandbox.cluster, kube.namespace, expected=[])
