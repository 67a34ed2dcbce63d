"""What a set promises about gates, maxUpdate, its status and its deletion, in one real cluster."""

from contextlib import suppress

import pytest

from sluice_sandbox import ApiError
from support import wait_for
from support.waves import ChartInGit, application_set, listed, release, step

pytestmark = pytest.mark.apply_role

HOLD = [{"pause": {}}]
GATED = [step("a", gates=HOLD), step("b")]


@pytest.fixture
def chart(tmp_path):
    return ChartInGit(tmp_path / "ops")


def web(kube, chart, steps, apps=None, **strategy):
    where = {"name": "in-cluster", "namespace": kube.namespace + "-{{name}}"}
    generator = listed(**(apps or {"test": "a", "live": "b"}))
    return application_set(generator, chart.source(), where, steps, **strategy)


def edition(kube, name):
    found = kube.find("ConfigMap", "web", f"{kube.namespace}-{name}")
    return found and found["data"]["edition"]


def leave_out(kube, name, value):
    kube.patch("Application", name, {"metadata": {"annotations": {"sluice.dev/leave-out": value}}})


def gate_after_first_wave(kube, commit):
    """Waits until that commit's first gate has begun or been skipped, and returns its phase."""

    def reached():
        seen = kube.get("ApplicationSet", "web")["status"]["release"]
        phase = seen["steps"][0]["gates"][0]["phase"]
        return seen["versions"][0]["revision"] == commit and phase != "Pending" and phase

    return wait_for(reached)


def test_a_soak_that_ends_in_an_outage_does_not_pass_pods_that_failed(kube, controller, tmp_path):
    chart = ChartInGit(tmp_path / "ops", rollout=True)
    kube.apply(web(kube, chart, [step("a", gates=[{"pause": {"duration": "1h"}}]), step("b")]))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    assert gate_after_first_wave(kube, chart.commit()) == "Running"
    controller.kill()

    def set_ready(value):
        for pod in kube.list("Pod", where):
            patch = {"metadata": {"annotations": {"sandbox.sluice.dev/ready": value}}}
            with suppress(ApiError):  # an old pod may just have gone
                kube.patch("Pod", pod["metadata"]["name"], patch, where)

    where = f"{kube.namespace}-test"
    set_ready("false")
    wait_for(
        lambda: not any(s["status"].get("readyReplicas") for s in kube.list("ReplicaSet", where))
    )
    waves = kube.get("ApplicationSet", "web")["status"]["release"]["steps"]
    waves[0]["gatePausedAt"] = "2020-01-01T00:00:00Z"
    kube.patch(
        "ApplicationSet", "web", {"status": {"release": {"steps": waves}}}, subresource="status"
    )

    controller.restart()
    kube.wait_for("Application", "test", lambda app: app["status"]["health"]["status"] != "Healthy")
    controller.settle("ApplicationSet")
    assert gate_after_first_wave(kube, chart.head) == "Running"
    assert edition(kube, "live") == "1"

    set_ready("true")
    release(kube, "Healthy", chart.head)


def test_gates_run_although_the_last_wave_never_finishes(kube, controller, chart):
    steps = [*GATED, step("c", maxUpdate=0)]
    kube.apply(web(kube, chart, steps, {"test": "a", "live": "b", "edge": "c"}))
    controller.start("--chart-interval=1s")
    assert gate_after_first_wave(kube, chart.head) == "Skipped"
    wait_for(lambda: edition(kube, "live") == "1")

    assert gate_after_first_wave(kube, chart.commit()) == "Running"
    controller.settle("ApplicationSet")
    assert edition(kube, "live") == "1"


@pytest.mark.parametrize("kind", ["RollingSync", "RollingUpdate"])
def test_gates_run_in_a_set_that_is_made_again_over_its_resources(kube, controller, chart, kind):
    def preserving(steps):
        obj = web(kube, chart, steps, kind=kind)
        obj["spec"]["template"]["spec"]["source"]["targetRevision"] = chart.head
        obj["spec"]["syncPolicy"] = {"preserveResourcesOnDeletion": True}
        return obj

    kube.apply(preserving([step("a"), step("b")]))
    controller.start()
    release(kube, "Healthy")
    kube.delete("ApplicationSet", "web")
    wait_for(lambda: not kube.list("Application"))

    chart.commit()
    kube.apply(preserving(GATED))
    assert gate_after_first_wave(kube, chart.head) == "Running"
    controller.settle("ApplicationSet")
    assert edition(kube, "live") == "1"


def test_a_repair_waits_while_two_canaries_fill_a_cap_of_two(kube, controller, sluice, tmp_path):
    chart = ChartInGit(tmp_path / "ops", rollout=True, pause="1h")
    apps = {"test": "a", "east": "b", "north": "b", "west": "b"}
    kube.apply(web(kube, chart, [step("a"), step("b", maxUpdate=2)], apps))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)

    def at_its_pause(name):
        kube.wait_for("Rollout", "web", namespace=f"{kube.namespace}-{name}", phase="Paused")
        kube.wait_for("Application", name, lambda a: a["status"]["health"]["status"] == "Suspended")

    def promote(name):
        sluice("promote", "rollout/web", "-n", f"{kube.namespace}-{name}")

    chart.commit()
    at_its_pause("test")
    promote("test")
    at_its_pause("east")
    at_its_pause("north")
    release(kube, "Progressing", chart.commit())

    kube.patch("ConfigMap", "web", {"data": {"edition": "drift"}}, f"{kube.namespace}-west")
    kube.wait_for(
        "Application",
        "west",
        lambda app: (
            any(c["type"] == "DriftWarning" for c in app["status"].get("conditions", []))
            or edition(kube, "west") != "drift"
        ),
    )
    controller.settle("ApplicationSet")
    assert edition(kube, "west") == "drift"
    promote("east")
    wait_for(lambda: edition(kube, "west") == "1")


def test_a_set_without_waves_is_as_well_as_its_worst_application(kube, controller, sluice, chart):
    def apply(**source):
        obj = web(kube, chart, [])
        del obj["spec"]["strategy"]
        obj["spec"]["template"]["spec"]["source"].update(source)
        kube.apply(obj)
        return sluice("status", "appset/web", "--wait", "--error-timeout=1s", check=False)

    controller.start()
    broken = apply(path="nowhere")
    assert broken.returncode == 1, broken.stdout
    assert "0 of 2 Applications Healthy" in broken.stderr and "ComparisonError" in broken.stderr
    assert "✔" not in sluice("status").stdout

    apply()
    sluice("status", "appset/web", "--wait")
    assert [edition(kube, name) for name in ("test", "live")] == ["1", "1"]


def test_an_application_let_back_in_after_a_rollback_gets_the_stable_release(
    kube, controller, sluice, chart
):
    kube.apply(web(kube, chart, GATED, onFailure="Rollback"))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    leave_out(kube, "live", "true")
    release(kube, "Paused", chart.commit())
    sluice("promote", "appset/web")
    release(kube, "Healthy", chart.head)
    release(kube, "Paused", chart.commit())
    sluice("abort", "appset/web")
    release(kube, "RolledBack")

    leave_out(kube, "live", None)
    wait_for(lambda: edition(kube, "live") == "2", timeout=30)


@pytest.fixture
def freeze_applications(kube):
    """A function after which the API server refuses every new operation in the namespace."""
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": kube.namespace}}
    rule = {"apiGroups": ["argoproj.io"], "apiVersions": ["*"], "resources": ["applications"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {
                "resourceRules": [{**rule, "operations": ["UPDATE"]}],
                "namespaceSelector": here,
            },
            "validations": [{"expression": "!has(object.operation)", "message": "frozen"}],
        },
        "ValidatingAdmissionPolicyBinding": {
            "policyName": kube.namespace,
            "validationActions": ["Deny"],
        },
    }

    def is_frozen():
        path = kube.path("Application", "test") + "?dryRun=All"
        try:
            kube.request(
                "PUT", path, {**kube.get("Application", "test"), "operation": {"sync": {}}}
            )
        except ApiError as error:
            return "frozen" in str(error)
        return False

    def freeze():
        for kind, spec in specs.items():
            kube.apply({**head, "kind": kind, "spec": spec})
        wait_for(is_frozen)

    yield freeze
    for kind in specs:
        kube.delete(kind, kube.namespace)


def test_a_change_of_phase_is_an_event_although_a_later_write_fails(
    kube, controller, sluice, chart, freeze_applications
):
    kube.apply(web(kube, chart, GATED, onFailure="Rollback"))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    release(kube, "Paused", chart.commit())
    freeze_applications()
    sluice("abort", "appset/web")
    release(kube, "RollingBack", words="frozen")
    wait_for(lambda: "ReleaseRollingBack" in [e["reason"] for e in kube.events("web")], timeout=20)


def orphan(kube):
    kube.delete("ApplicationSet", "web", propagationPolicy="Orphan")
    wait_for(lambda: kube.find("ApplicationSet", "web") is None, timeout=45)
    owners = [app["metadata"].get("ownerReferences") for app in kube.list("Application")]
    assert owners == [None, None]


def test_an_orphaning_deletion_ends_without_a_controller(kube, controller, chart):
    obj = web(kube, chart, GATED)
    values = {"colour": "<red> & \u2028", "share": 0.1}
    obj["spec"]["template"]["spec"]["source"]["helm"] = {"valuesObject": values}
    kube.apply(obj)
    controller.start()
    release(kube, "Healthy")
    controller.stop()
    orphan(kube)


def test_an_orphaning_deletion_ends_with_a_revision_that_cannot_be_patched(kube, controller, chart):
    kube.apply(web(kube, chart, GATED))
    controller.start()
    release(kube, "Healthy")
    controller.stop()

    (revision,) = kube.list("ControllerRevision")
    name, owners = revision["metadata"]["name"], revision["metadata"]["ownerReferences"]
    kube.delete("ControllerRevision", name)
    kube.create(
        {
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {"name": name, "ownerReferences": owners},
            "revision": revision["revision"],
            "data": dict(sorted(revision["data"].items(), reverse=True)),
        }
    )
    with pytest.raises(ApiError, match="immutable"):
        kube.patch(
            "ControllerRevision", name, {"metadata": {"labels": {"a": "b"}}}, type="strategic"
        )
    controller.start()
    orphan(kube)


def test_a_counter_at_its_limit_does_not_wrap(kube, controller, chart):
    kube.apply(web(kube, chart, [step("a"), step("b")]))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    status = {"status": {"release": {"attempt": 2**63 - 1}}}
    kube.patch("ApplicationSet", "web", status, subresource="status")
    assert release(kube, "Healthy", chart.commit())["attempt"] > 0
