"""Objects that Argo CD has applied client-side, or tracked by a label. kubectl plays Argo CD, which
applies with kubectl's code."""

import copy
import json

import pytest

from support import wait_for
from support.applications import (
    Manifests,
    application,
    assert_quiet_after_restart,
    condition,
    conditions,
    config_map,
    container,
    deployment,
    refresh,
    release,
    settled,
)

pytestmark = pytest.mark.apply_role

TRACKING = "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"


@pytest.fixture
def repo(tmp_path):
    return Manifests(tmp_path)


@pytest.fixture
def argo(sandbox, kube, repo):
    def apply(*objects, by_label=False, manager="argocd-controller"):
        for each in copy.deepcopy(objects):
            metadata, group = each["metadata"], each["apiVersion"].rpartition("/")[0]
            if by_label:
                metadata["labels"] = {INSTANCE: "web"}
            else:
                place = f"{kube.namespace}/{metadata['name']}"
                metadata.setdefault("annotations", {})[TRACKING] = (
                    f"web:{group}/{each['kind']}:{place}"
                )
            flags = ("-n", kube.namespace, f"--field-manager={manager}", "--validate=warn")
            sandbox.cluster.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(each))

    return apply


def hand_over(kube, controller, repo, commit, objects, **spec):
    """Makes the Application with the status that Argo CD leaves, and starts Sluice."""
    app = application("web", kube.namespace, repo.source(), **spec)
    resources = [
        {
            "group": group,
            "version": version,
            "kind": each["kind"],
            "namespace": kube.namespace,
            "name": each["metadata"]["name"],
        }
        for each in objects
        for group, _, version in [each["apiVersion"].rpartition("/")]
    ]
    result = {"revision": commit, "source": repo.source(), "resources": resources}
    state = {"phase": "Succeeded", "startedAt": "2026-01-01T00:00:00Z", "syncResult": result}
    state["operation"] = {"initiatedBy": {"automated": True}, "sync": {"revision": commit}}
    kube.create(app | {"status": {"resources": resources, "operationState": state}})
    controller.start()
    refresh(kube, "web")


def web(image="web:1", **fields):
    made = deployment("web", image)
    container(made).update(fields)
    return made


def variables(*names):
    return [{"name": name, "value": "1"} for name in names]


def secret(**values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web"}, "stringData": values}


def pods(kube):
    return wait_for(lambda: [pod["metadata"]["uid"] for pod in kube.list("Pod")])


def object_writes(controller):
    return [w for w in controller.writes() if w.split()[1] not in ("applications", "events")]


def test_fields_are_taken_over_once_and_then_leave_with_the_source(kube, controller, repo, argo):
    # The first image gives the default imagePullPolicy Always, which the second would not.
    argo(web("web:latest", env=variables("A", "B")))
    objects = web(env=variables("A", "B")), secret(a="1", b="2")
    argo(*objects)
    wait_for(
        lambda: (
            [container({"spec": {"template": p}})["image"] for p in kube.list("Pod")] == ["web:1"]
        )
    )
    running = pods(kube)
    hand_over(kube, controller, repo, repo.publish(*objects), objects)
    settled(kube, "web")
    assert not [write for write in object_writes(controller) if write.endswith(" web")]

    labelled = web(env=variables("A", "B"))
    labelled["metadata"]["labels"] = {"team": "shop"}
    release(kube, repo, labelled, secret(a="1"))
    assert pods(kube) == running
    assert (
        kube.get("Deployment", "web")["metadata"]["annotations"][
            "deployment.kubernetes.io/revision"
        ]
        == "2"
    )
    live = kube.get("Secret", "web")
    assert (list(live["data"]), list(live["metadata"]["annotations"])) == (["a"], [TRACKING])

    release(kube, repo, web(env=variables("A")), secret(a="1"))
    assert container(kube.get("Deployment", "web"))["env"] == variables("A")
    assert controller.writes().count("patch deployments web") == 3
    assert_quiet_after_restart(kube, controller)


@pytest.mark.parametrize("manager", ["argocd-controller", "kubectl-client-side-apply"])
def test_a_field_that_left_before_the_takeover_goes(kube, controller, repo, argo, manager):
    probe = {"httpGet": {"port": 80}}
    objects = (
        web(env=variables("A", "B"), livenessProbe=probe),
        config_map("web", {"a": "", "b": ""}),
    )
    argo(*objects, manager=manager)
    first = repo.publish(*objects)
    second = repo.publish(
        web(env=variables("A"), livenessProbe={"tcpSocket": {"port": 80}}),
        config_map("web", {"a": ""}),
    )
    hand_over(kube, controller, repo, first, objects)

    settled(kube, "web", second)
    main = container(kube.get("Deployment", "web"))
    assert (main["env"], "httpGet" in main["livenessProbe"]) == (variables("A"), False)
    assert kube.get("ConfigMap", "web")["data"] == {"a": ""}
    assert len(kube.list("ReplicaSet")) == 2


def test_what_only_a_client_side_apply_takes_is_taken_over_too(kube, controller, repo, argo):
    odd = web(env=variables("A", "A", "B"), imagePullPolice="Always")
    argo(odd)
    running = pods(kube)
    hand_over(kube, controller, repo, repo.publish(odd), [odd])
    assert list(conditions(settled(kube, "web"))) == ["UnknownFieldWarning"]
    assert pods(kube) == running

    release(kube, repo, web(env=variables("A", "A"), imagePullPolice="Always"))
    assert container(kube.get("Deployment", "web"))["env"] == variables("A", "A")
    assert_quiet_after_restart(kube, controller)


@pytest.mark.parametrize(
    ("manager", "options", "left"),
    [
        ("argocd-controller", ["ClientSideApplyMigration=false"], {"a", "b"}),
        ("kubectl-client-side-apply", ["ServerSideApply=true"], {"a", "b"}),
        (
            "kubectl-client-side-apply",
            ["ServerSideApply=true", "ClientSideApplyMigration=true"],
            {"a"},
        ),
        ("installer", [], {"a"}),
    ],
)
def test_options_say_whose_fields_are_taken(kube, controller, repo, argo, manager, options, left):
    argo(config_map("web", {"a": "1", "b": "1"}), by_label=True, manager=manager)
    repo.publish(config_map("web", {"a": "2"}))
    app = application("web", kube.namespace, repo.source(), options=options)
    app["metadata"]["annotations"] = {
        "argocd.argoproj.io/client-side-apply-migration-manager": "installer"
    }
    kube.apply(app)
    controller.start()
    settled(kube, "web")
    assert set(kube.get("ConfigMap", "web")["data"]) == left


def test_objects_that_were_tracked_by_label_are_adopted(kube, controller, repo, argo, sluice):
    objects = web(), config_map("old")
    argo(*objects, config_map("unlisted"), by_label=True)
    running = pods(kube)
    hand_over(kube, controller, repo, repo.publish(*objects), objects, automated=None)
    settled(kube, "web")
    assert pods(kube) == running

    repo.publish(web())
    refresh(kube, "web")
    condition(kube, "web", "PruneWarning", "/old")
    sluice("sync", "application/web", "--prune")
    wait_for(lambda: kube.find("ConfigMap", "old") is None)
    settled(kube, "web")
    assert pods(kube) == running
    assert TRACKING not in kube.get("ConfigMap", "unlisted")["metadata"]["annotations"]


def test_the_label_stays_if_argocd_cm_asks_for_it(kube, controller, repo):
    method = {"application.resourceTrackingMethod": "annotation+label"}
    controller.configure(method | {"application.instanceLabelKey": "example.com/app"}, "argocd-cm")
    hand_over(kube, controller, repo, repo.publish(config_map("web")), [])
    settled(kube, "web")
    assert kube.get("ConfigMap", "web")["metadata"]["labels"] == {"example.com/app": "web"}
