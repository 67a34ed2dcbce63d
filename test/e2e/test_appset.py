"""ApplicationSets in one real cluster. The unit tests have the breadth."""

import pytest
import yaml

from support import CHECKOUT, Reply, examples, secret, wait_for
from support.applications import job
from support.waves import ChartInGit, application_set, listed, release, step

pytestmark = pytest.mark.apply_role

EXAMPLES = examples("applicationsets.md")
ABORT = "sluice.dev/abort-canaries"
REFRESH = {"argocd.argoproj.io/application-set-refresh": "true"}


def here(kube):
    return {"name": "in-cluster", "namespace": kube.namespace + "-{{name}}"}


def edition(kube, name):
    return kube.get("ConfigMap", "web", f"{kube.namespace}-{name}")["data"]["edition"]


def error(kube, words):
    def says(obj):
        return any(
            c["type"] == "ErrorOccurred" and words in c["message"]
            for c in obj["status"]["conditions"]
        )

    kube.wait_for("ApplicationSet", "web", says)


def test_the_manual_shows_what_lint_prints(sluice, tmp_path):
    (tmp_path / "web.yaml").write_text(EXAMPLES[0])
    printed = sluice("lint", "--preview", tmp_path / "web.yaml").stdout
    assert examples("applicationsets.md", "text")[0] in printed


def test_people_steer_a_release_and_a_receiver_hears_of_it(
    kube, controller, sluice, http_server, tmp_path
):
    chart = ChartInGit(tmp_path / "ops")
    kube.apply(secret("slack", url=http_server.reply("/slack")))
    steps = [step("a", gates=[{"pause": {}}]), step("b")]
    kube.apply(
        application_set(
            listed(test="a", live="b"), chart.source(), here(kube), steps, onFailure="Rollback"
        )
    )
    config = yaml.safe_load(examples("notifications.md")[0])["data"]
    slack = yaml.safe_load(config["notifications"])[:1]
    controller.start("--chart-interval=1s", config={"notifications": slack})
    release(kube, "Healthy", chart.head)

    release(kube, "Paused", chart.commit(), "wave 1, gate 1 (pause)")
    kube.patch("ConfigMap", "web", {"data": {"edition": "drift"}}, f"{kube.namespace}-live")
    wait_for(lambda: edition(kube, "live") == "1")
    assert edition(kube, "test") == "2"

    sluice("abort", "applicationset/web")
    release(kube, "RolledBack", words="aborted by a person")
    assert edition(kube, "test") == "1"
    wait_for(lambda: "is RolledBack" in http_server.requests[-1].json()["text"])

    sluice("retry", "applicationset/web")
    release(kube, "Paused", chart.head, "gate 1")
    sluice("promote", "applicationset/web")
    release(kube, "Healthy", chart.head)
    assert edition(kube, "live") == "2"

    wait_for(lambda: "notices" not in kube.get("ApplicationSet", "web")["status"]["release"])
    wait_for(lambda: len(kube.list("ControllerRevision")) == 2)  # both are in the history
    controller.settle("ApplicationSet")
    status = kube.get("ApplicationSet", "web")["status"]
    controller.restart()
    wait_for(lambda: any('type="git-commit"' in series for series in controller.metrics()))
    controller.settle("ApplicationSet")
    assert kube.get("ApplicationSet", "web")["status"] == status


def test_a_rollback_does_not_repeat_canary_steps(kube, controller, sluice, tmp_path):
    chart = ChartInGit(tmp_path / "ops", rollout=True, pause="1h")
    steps = [step("a", gates=[{"pause": {}}])]
    kube.apply(
        application_set(listed(test="a"), chart.source(), here(kube), steps, onFailure="Rollback")
    )
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    release(kube, "Paused", chart.commit(pause="1ms"), "gate 1")
    sluice("abort", "applicationset/web")
    release(kube, "RolledBack")
    assert edition(kube, "test") == "1"


def test_a_set_that_is_deleted_terminates_its_gate(kube, controller, http_server, tmp_path):
    chart = ChartInGit(tmp_path / "ops")
    url = http_server.route("/gate", lambda r: Reply(202 if r.json()["event"] == "run" else 200))
    steps = [step("a", gates=[{"plugin": {"name": "webhook", "config": {"url": url}}}])]
    kube.apply(application_set(listed(test="a"), chart.source(), here(kube), steps))
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)
    chart.commit()
    wait_for(lambda: http_server.requests)

    kube.delete("ApplicationSet", "web")
    wait_for(lambda: kube.find("ApplicationSet", "web") is None)
    assert http_server.requests[-1].json()["event"] == "terminate"


def test_git_generators_follow_the_repository(kube, controller, tmp_path):
    chart = ChartInGit(tmp_path / "ops")
    rows = "\ufeff# as Notepad saves it\r\n- &base {env: dev}\r\n- {<<: *base, env: prod}\r\n"
    files = ("apps/cart/x", "apps/old/x", "apps/.hidden/x", "apps/cart/deeper/x")
    chart.commit({"envs/eu/rows.yaml": rows, **dict.fromkeys(files, "")})
    git = {"repoURL": chart.url}
    directories = [{"path": "apps/old", "exclude": True}, {"path": "apps/*"}]
    children = [
        {"git": {**git, "directories": directories, "pathParamPrefix": "app"}},
        {"git": {**git, "files": [{"path": "envs/*.yaml"}]}},
    ]
    obj = application_set(
        {"matrix": {"generators": children}}, chart.source(), {"name": "in-cluster"}, []
    )
    del obj["spec"]["strategy"]
    obj["spec"]["syncPolicy"] = {"preserveResourcesOnDeletion": True}
    obj["spec"]["template"]["metadata"] = {"name": "{{app.path.basename}}-{{path[1]}}-{{env}}"}
    kube.apply(obj)
    controller.start("--controllers=appset")

    def names():
        return [app["metadata"]["name"] for app in kube.list("Application")]

    wait_for(lambda: names() == ["cart-eu-dev", "cart-eu-prod"])
    chart.commit({"envs/eu/rows.yaml": "- env: [dev"})
    kube.patch("ApplicationSet", "web", {"metadata": {"annotations": REFRESH}})
    error(kube, "envs/eu/rows.yaml: line")
    assert len(names()) == 2
    chart.commit({"envs/eu/rows.yaml": '{"env": "dev"}', "apps/shop/x": ""})
    wait_for(lambda: "annotations" not in kube.get("ApplicationSet", "web")["metadata"])
    kube.patch("ApplicationSet", "web", {"metadata": {"annotations": REFRESH}})
    wait_for(lambda: names() == ["cart-eu-dev", "shop-eu-dev"])


@pytest.mark.parametrize("kind", ["RollingSync", "RollingUpdate"])
def test_an_abort_ends_a_sync_that_waits_for_its_hook(kube, controller, sluice, tmp_path, kind):
    chart, where = ChartInGit(tmp_path / "ops"), f"{kube.namespace}-test"

    def apply():
        source = chart.source(targetRevision=chart.head)
        kube.apply(application_set(listed(test="a"), source, here(kube), [step("a")], kind=kind))

    def hook_pod():
        return wait_for(lambda: kube.list("Pod", where))[0]["metadata"]["name"]

    controller.start()
    apply()
    release(kube, "Healthy")
    hook = job("migrate", {"run-for": "1h"}, hook="PreSync")
    chart.commit({"web/templates/hook.yaml": yaml.safe_dump(hook)})
    apply()
    hook_pod()
    sluice("abort", "applicationset/web")
    release(kube, "Halted", words="aborted by a person while it waited for test: syncing")
    kube.wait_for(
        "Application", "test", lambda app: app["metadata"]["annotations"][ABORT].endswith(" done")
    )
    wait_for(lambda: not kube.list("Pod", where))
    assert edition(kube, "test") == "1"

    sluice("retry", "applicationset/web")
    ends_now = {"metadata": {"annotations": {"sandbox.sluice.dev/run-for": "0s"}}}
    kube.patch("Pod", hook_pod(), ends_now, where)
    release(kube, "Healthy", chart.head)
    assert edition(kube, "test") == "2"


def test_a_crd_that_drops_gates_stops_all_syncs(kube, controller, tmp_path):
    chart = ChartInGit(tmp_path / "ops")
    steps = [step("a", gates=[{"pause": {}}]), step("b")]
    obj = application_set(listed(test="a", live="b"), chart.source(), here(kube), steps)
    kube.apply(obj)
    controller.start("--chart-interval=1s")
    release(kube, "Healthy", chart.head)

    def install(change):
        crd = yaml.safe_load((CHECKOUT / "controller/deploy/crds/applicationsets.yaml").read_text())
        change(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
        kube.apply(crd)

    try:
        narrow = {"type": "object", "properties": {"type": {"type": "string"}}}
        install(lambda spec: spec["properties"].update(strategy=narrow))
        error(kube, "drops gates")
        head = chart.commit()
        kube.wait_for("Application", "test", lambda app: app["status"]["sync"]["revision"] == head)
        controller.settle("ApplicationSet")
        assert edition(kube, "test") == "1"
    finally:
        install(lambda _: None)
    wait_for(lambda: kube.apply(obj)["spec"]["strategy"]["rollingSync"])
    release(kube, "Paused", chart.head, "gate 1")
