"""What `kubectl apply` accepts is applied to the same result, and in the order that it needs."""

import copy
import json

import pytest

from sluice_sandbox import SandboxError
from support import wait_for
from support.applications import (
    NO_RETRY,
    Manifests,
    application,
    assert_quiet_after_restart,
    conditions,
    config_map,
    container,
    custom_kind,
    deployment,
    job,
    refresh,
    release,
    service,
    settled,
)

pytestmark = pytest.mark.apply_role


@pytest.fixture
def repo(tmp_path, controller):
    controller.start()
    return Manifests(tmp_path)


def install(kube, repo, *objects, options=(), **status):
    repo.publish(*objects)
    kube.apply(
        application("web", kube.namespace, repo.source(), options=options, syncPolicy=NO_RETRY)
    )
    return settled(kube, "web", **status)


def workload(name, spec=None, pod=None, **fields):
    made = deployment(name, replicas=0)
    made["spec"] |= spec or {}
    made["spec"]["template"]["spec"] |= pod or {}
    container(made).update(fields)
    return made


def env(*pairs):
    return [{"name": name, "value": value} for name, value in pairs]


def boat(name, **spec):
    return {
        "apiVersion": "a.example.com/v1",
        "kind": "Boat",
        "metadata": {"name": name},
        "spec": spec,
    }


def ported(name, *ports):
    made = service(name)
    made["spec"] |= {"clusterIP": "None", "ports": list(ports)}
    return made


PATHS = env(("PATH", "/bin"), ("OLD", "$(PATH)"), ("PATH", "$(PATH):/opt"))
TWICE = [{"name": "http", "containerPort": 80}, {"name": "metrics", "containerPort": 80}]
PLAIN = env(("A", "1"))

# Each row is one object in three releases.
ODD_OBJECTS = [
    [workload("recreate", spec) for spec in ({}, {"strategy": {"type": "Recreate"}}, {})],
    [workload("env", env=each) for each in (PATHS, PATHS, PLAIN)],
    [workload("ports", ports=each) for each in (TWICE, TWICE, TWICE)],
    [
        workload("nulls", pod={"volumes": None}, env=each, resources=None)
        for each in (None, PLAIN, None)
    ],
    [
        boat("empty", size=None, crew=[{"name": None}]),
        boat("empty", size=1),
        boat("empty", size=None),
    ],
    [ported("moved", {"name": "http", "port": port}) for port in (80, 81, 82)],
    [config_map("blank", data) for data in ({"a": "1"}, {"b": ""}, {})],
]


def test_odd_manifests_end_as_under_kubectl_apply(sandbox, kube, controller, repo, namespace):
    control = f"{namespace}-kubectl"
    kube.create_namespace(control)
    member = {"type": "object", "properties": {"name": {"type": "string"}}}
    properties = {"size": {"type": "integer"}, "crew": {"type": "array", "items": member}}
    kube.apply(custom_kind("a.example.com", properties))
    wait_for(lambda: kube.list("Boat") == [])

    for number, objects in enumerate(zip(*ODD_OBJECTS, strict=True)):
        everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        sandbox.cluster.kubectl("apply", "-n", control, "-f", "-", stdin=everything)
        (release if number else install)(kube, repo, *objects)
        for each in objects:
            kind, name = each["kind"], each["metadata"]["name"]
            ours, theirs = kube.get(kind, name), kube.get(kind, name, control)
            if (name, number) == ("env", 2):  # kubectl's patch cannot address a repeated name
                assert container(ours)["env"] == PLAIN
            elif (name, number) == ("recreate", 2):
                assert ours["spec"]["strategy"]["type"] == "RollingUpdate"
            else:
                assert [ours.get(k) for k in ("spec", "data")] == [
                    theirs.get(k) for k in ("spec", "data")
                ]
        assert_quiet_after_restart(kube, controller)


def test_a_patch_keeps_what_others_have_added(kube, controller, repo):
    install(kube, repo, workload("web", pod={"imagePullSecrets": [{}]}, env=PATHS, args=["old"]))
    added = {"spec": {"template": {"spec": {"containers": [{"name": "main", "env": PLAIN}]}}}}
    path = kube.path("Deployment", "web") + "?fieldManager=reloader"
    live = kube.get("Deployment", "web")
    container(live)["env"] += container(added)["env"]
    kube.request("PUT", path, live)

    release(kube, repo, workload("web", env=PATHS, image="web:2"))
    main = container(kube.get("Deployment", "web"))
    assert (main["env"], main.get("args")) == (PATHS + PLAIN, None)
    assert_quiet_after_restart(kube, controller)


def test_an_unknown_field_takes_validate_false_as_with_kubectl(sandbox, kube, controller, repo):
    misspelt = workload("web", imagePullPolice="Always")
    with pytest.raises(SandboxError, match="unknown field"):
        sandbox.cluster.kubectl(
            "apply", "-n", kube.namespace, "-f", "-", stdin=json.dumps(misspelt)
        )
    app = install(kube, repo, misspelt, sync="OutOfSync", health="Missing", phase="Failed")
    assert "set the sync option Validate=false" in app["status"]["operationState"]["message"]

    misspelt["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] = "Validate=false"
    app = release(kube, repo, misspelt)
    assert "imagePullPolice: field not declared" in conditions(app)["UnknownFieldWarning"]
    assert_quiet_after_restart(kube, controller)


def test_a_crd_gains_a_field_that_the_same_release_uses(kube, controller, repo):
    def objects(**spec):
        ship = {"apiVersion": "b.example.com/v1", "kind": "Ship", "metadata": {"name": "one"}}
        crd = custom_kind("b.example.com", {key: {"type": "integer"} for key in spec}, "Ship")
        return crd, ship | {"spec": spec}

    spec = {"size": 1}
    install(kube, repo, *objects(**spec))
    for field in ("masts", "sails", "decks"):
        spec[field] = 2
        release(kube, repo, *objects(**spec))
        assert kube.get("Ship", "one")["spec"] == spec
    controller.settle("Application")
    assert len(settled(kube, "web")["status"]["history"]) == 4
    assert controller.writes().count("patch ships one") >= 4


def node_port(name, port):
    made = service(name)
    made["spec"] |= {"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]}
    return made


def test_a_node_port_moves_to_another_service(kube, repo):
    def ports():
        return {
            s["metadata"]["name"]: s["spec"]["ports"][0]["nodePort"] for s in kube.list("Service")
        }

    install(kube, repo, node_port("old", 30080))
    release(kube, repo, node_port("new", 30080))
    assert ports() == {"new": 30080}
    release(kube, repo, node_port("first", 30080), node_port("new", 30081))
    assert ports() == {"first": 30080, "new": 30081}

    taken = (node_port("first", 30080), node_port("new", 30081), node_port("third", 30080))
    app = release(kube, repo, *taken, config_map("web"), sync="OutOfSync", phase="Failed")
    assert "provided port is already allocated" in app["status"]["operationState"]["message"]
    assert kube.find("ConfigMap", "web") is None


def test_a_service_is_renamed_under_a_full_quota(kube, repo):
    def use(count):
        """The sandbox has no quota controller."""
        status = {"hard": {"services": "1"}, "used": {"services": count}}
        kube.patch("ResourceQuota", "one", {"status": status}, subresource="status")

    install(kube, repo, node_port("old", 30090))
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one"}}
    kube.create(quota | {"spec": {"hard": {"services": "1"}}})
    use("1")
    kube.patch("Application", "web", {"spec": {"syncPolicy": {"retry": {"limit": 5}}}})
    commit = repo.publish(service("new"))
    refresh(kube, "web")
    wait_for(lambda: not kube.find("Service", "old"))
    use("0")
    settled(kube, "web", commit)


def test_a_charts_own_namespace_comes_before_its_hooks(kube, controller, charts, namespace):
    own = f"{namespace}-own"
    setup = job("setup")
    setup["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": own}}
    url = charts.push(
        "web", "1.0.0", {"ns.yaml": space, "job.yaml": setup, "cm.yaml": config_map("web")}
    )
    controller.start()
    source = {"repoURL": url, "path": ".", "targetRevision": "1.0.0"}
    kube.apply(application("web", own, source, syncPolicy=NO_RETRY))
    settled(kube, "web")
    assert kube.get("Job", "setup", own)["status"]["succeeded"] == 1


def test_a_hook_is_deleted_only_as_its_policy_says(kube, repo):
    def objects(n):
        return (
            config_map("web", {"v": str(n)}),
            config_map("kept", {"v": str(n)}, hook="PreSync", hook_delete_policy="HookFailed"),
            config_map("renewed", hook="PreSync"),
            job("once", hook="PreSync", hook_delete_policy="HookFailed"),
            job("changed", image=f"job:{n}", hook="PreSync", hook_delete_policy="HookFailed"),
        )

    def uids():
        return {
            each["metadata"]["name"]: each["metadata"]["uid"]
            for kind in ("ConfigMap", "Job")
            for each in kube.list(kind)
        }

    install(kube, repo, *objects(1))
    before = uids()
    results = release(kube, repo, *objects(2))["status"]["operationState"]["syncResult"][
        "resources"
    ]
    assert {name for name, uid in uids().items() if before.get(name, uid) != uid} == {
        "renewed",
        "changed",
    }
    assert kube.get("ConfigMap", "kept")["data"] == {"v": "2"}
    assert {r["name"] for r in results if r["message"].startswith("kept from")} == {"kept", "once"}


def test_a_release_that_changes_only_a_hook_runs_it(kube, controller, repo):
    install(kube, repo, config_map("web"), job("migrate", hook="PreSync"))
    second = config_map("web"), job("migrate", image="job:2", hook="PreSync")
    release(kube, repo, *second)
    assert container(kube.get("Job", "migrate"))["image"] == "job:2"

    assert len(release(kube, repo, *copy.deepcopy(second))["status"]["history"]) == 2
    assert_quiet_after_restart(kube, controller)


def helm_hook(made, weight, policy):
    marks = {
        "hook": "pre-install,pre-upgrade",
        "hook-weight": str(weight),
        "hook-delete-policy": policy,
    }
    made["metadata"]["annotations"] = {f"helm.sh/{key}": value for key, value in marks.items()}
    return made


def test_a_failed_hook_takes_the_hooks_before_it_along(kube, repo):
    both = "hook-succeeded,hook-failed"
    hooks = helm_hook(job("first"), 1, both), helm_hook(job("second", {"exit-code": 1}), 2, both)
    install(
        kube, repo, *hooks, config_map("web"), sync="OutOfSync", health="Missing", phase="Failed"
    )
    wait_for(lambda: kube.list("Job") == [])


def test_a_hooks_claim_need_not_be_bound_before_its_job(kube, repo):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "files"}}
    hooks = (
        helm_hook(claim | {"spec": spec}, -5, "hook-failed"),
        helm_hook(job("fill"), 0, "hook-failed"),
    )
    install(kube, repo, *hooks, config_map("web"))
    assert kube.get("Job", "fill")["status"]["succeeded"] == 1
