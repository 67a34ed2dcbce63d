"""Notices of all three kinds, to real receivers."""

import json
import shlex

import pytest
import yaml

from support import examples, rollout, secret, wait_for
from support.rollouts import HALF_THEN_PAUSE
from support.waves import application_set, listed, step
from support.waves import release as set_release

SOAK = {"pause": {"duration": "1s"}}


def heard(http_server, path):
    return [request.json() for request in http_server.requests if request.path == path]


def phases(http_server, path):
    return [notice["phase"] for notice in heard(http_server, path)]


def obey(sluice, http_server, path, count=1):
    """Waits for a Waiting notice, and runs its command."""
    wait_for(lambda: phases(http_server, path).count("Waiting") == count)
    notice = [each for each in heard(http_server, path) if each["phase"] == "Waiting"][-1]
    sluice(*shlex.split(notice["command"])[1:])
    return notice


def test_a_rollout_tells_those_who_choose_it(kube, controller, sluice, release, http_server):
    def receiver(path, **more):
        return {"url": http_server.reply(path), "kinds": ["Rollout"], **more}

    release.create(SOAK, {"pause": {}})
    kube.patch("Rollout", "web", {"metadata": {"labels": {"team": "shop"}}})
    kube.apply(secret("slack", url=http_server.reply("/slack")))
    chosen = {
        "namespaces": [kube.namespace[:-1] + "*"],
        "selector": {"matchLabels": {"team": "shop"}},
    }
    controller.configure(
        {
            "notifications": [
                receiver("/team", phases=["Waiting", "Degraded"], **chosen),
                receiver("/all"),
                receiver("/elsewhere", namespaces=["other"]),
                receiver("/others", selector={"matchLabels": {"team": "search"}}),
                {"url": http_server.reply("/sets")},
                receiver("/slack", format="slack", phases=["Degraded"])
                | {"url": {"secretKeyRef": {"name": "slack", "key": "url"}}},
            ]
        }
    )
    release.start("web:2")
    notice = obey(sluice, http_server, "/team")
    assert notice["command"] == f"sluice promote rollout/web -n {kube.namespace} --step 2"
    assert (notice["release"], notice["versions"]) == ("2", [{"name": "web", "version": "2"}])
    release.wait_until_healthy()
    wait_for(lambda: heard(http_server, "/all")[-1]["phase"] == "Healthy")
    controller.settle("Rollout")
    told = phases(http_server, "/all")
    assert {*told} == {"Progressing", "Paused", "Healthy"}

    kube.patch("Rollout", "web", {"spec": {"replicas": 3}})
    release.wait_until_healthy()
    controller.restart()
    controller.settle("Rollout")
    assert phases(http_server, "/all") == told

    release.start("web:3")
    wait_for(lambda: phases(http_server, "/team") == ["Waiting", "Waiting"])
    release.abort()
    wait_for(lambda: phases(http_server, "/team")[-1] == "Degraded")
    wait_for(lambda: "is Degraded (3): " in heard(http_server, "/slack")[0]["text"])
    assert {request.path for request in http_server.requests} == {"/team", "/all", "/slack"}


def test_a_notice_outlives_a_restart_and_holds_nothing_up(kube, controller, release, http_server):
    down = {"url": http_server.reply("/hook", 503), "kinds": ["Rollout"], "phases": ["Healthy"]}
    controller.start(config={"notifications": [down]})
    release.create()
    wait_for(lambda: http_server.requests)
    release.start()
    release.wait_until_healthy()
    controller.kill()

    http_server.requests.clear()
    http_server.reply("/hook")
    controller.restart()
    wait_for(lambda: [each["release"] for each in heard(http_server, "/hook")] == ["1", "2"])

    def annotations():
        return kube.get("Rollout", "web")["metadata"]["annotations"]

    wait_for(lambda: "sluice.dev/notices" not in annotations())
    controller.configure({"notifications": ""})
    wait_for(lambda: "sluice.dev/notified" not in annotations())


def test_a_set_tells_of_a_gate_that_waits_only_if_asked(
    kube, controller, sluice, waves, http_server
):
    receivers = [
        {"url": http_server.reply("/as-ever")},
        {"url": http_server.reply("/waits"), "phases": ["Waiting"]},
    ]
    controller.start(config={"notifications": receivers})
    waves.create(SOAK, {"pause": {}})
    waves.start()
    notice = obey(sluice, http_server, "/waits")
    assert notice["command"].endswith(f"applicationset/web -n {kube.namespace} --wave 1 --gate 2")
    waves.wait_until_healthy()
    wait_for(lambda: phases(http_server, "/as-ever").count("Healthy") == 2)
    assert phases(http_server, "/waits") == ["Waiting"]
    assert {*phases(http_server, "/as-ever")} == {"Progressing", "Paused", "Healthy"}
    members = {
        "kind",
        "namespace",
        "name",
        "phase",
        "message",
        "release",
        "attempt",
        "versions",
        "time",
    }
    for each in heard(http_server, "/as-ever"):
        assert ({*each}, each["kind"]) == (members, "ApplicationSet")


@pytest.mark.apply_role
def test_a_set_tells_of_each_canary_that_waits(kube, controller, sluice, charts, http_server):
    def deploy(version):
        canary = rollout("{{ .Release.Name }}", steps=HALF_THEN_PAUSE, image=f"web:{version}")
        url = charts.push("web", version, {"rollout.yaml": json.dumps(canary)})
        source = {"repoURL": url, "targetRevision": version}
        destination = {"name": "in-cluster", "namespace": kube.namespace}
        waves = [step("1"), step("2")]
        kube.apply(application_set(listed(a="1", b="2"), source, destination, waves))

    receiver = {"url": http_server.reply("/waits"), "phases": ["Waiting"]}
    controller.start(config={"notifications": [receiver]})
    deploy("1.0.0")
    set_release(kube, "Healthy")
    deploy("1.1.0")
    notices = [obey(sluice, http_server, "/waits", count) for count in (1, 2)]
    set_release(kube, "Healthy")
    assert len(heard(http_server, "/waits")) == 2
    for notice, name in zip(notices, "ab", strict=True):
        assert notice["command"] == f"sluice promote rollout/{name} -n {kube.namespace} --step 2"
        assert notice["message"].startswith(f"{name}: Rollout {kube.namespace}/{name}: paused at")
        assert (notice["kind"], notice["versions"][0]["revision"]) == ("ApplicationSet", "1.1.0")


@pytest.mark.apply_role
def test_an_application_tells_of_its_canary(kube, controller, sluice, charts, release, http_server):
    def deploy(version):
        canary = rollout(steps=HALF_THEN_PAUSE, image=f"web:{version}")
        url = charts.push("web", version, {"rollout.yaml": json.dumps(canary)})
        spec = {
            "project": "default",
            "source": {"repoURL": url, "targetRevision": version},
            "destination": {"name": "in-cluster", "namespace": kube.namespace},
            "syncPolicy": {"automated": {}},
        }
        kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
        kube.apply({**kind, "metadata": {"name": "web"}, "spec": spec})

    def told():
        notices = heard(http_server, "/hook")
        return [(each["versions"][0]["version"], each["phase"]) for each in notices]

    wanted = ["Waiting", "Healthy", "Degraded"]
    receiver = {"url": http_server.reply("/hook"), "kinds": ["Application"], "phases": wanted}
    controller.start(config={"notifications": [receiver]})
    deploy("1.0.0")
    wait_for(told)
    deploy("1.1.0")
    wait_for(lambda: len(told()) == 2)
    release.abort()
    wait_for(lambda: len(told()) == 3)
    deploy("1.2.0")
    obey(sluice, http_server, "/hook", count=2)
    wait_for(lambda: len(told()) == 5)
    controller.settle("Application")
    assert told() == [
        ("1.0.0", "Healthy"),
        ("1.1.0", "Waiting"),
        ("1.1.0", "Degraded"),
        ("1.2.0", "Waiting"),
        ("1.2.0", "Healthy"),
    ]


def test_a_missing_secret_is_reported_and_its_notice_waits(kube, controller, release, http_server):
    url = {"secretKeyRef": {"name": "hook", "key": "url"}}
    receiver = {"url": url, "kinds": ["Rollout"], "phases": ["Healthy"]}
    controller.start(config={"notifications": [receiver]})
    release.create()
    wait_for(lambda: any("no Secret hook" in event["message"] for event in kube.events("web")))
    kube.apply(secret("hook", url=http_server.reply("/hook")))
    wait_for(lambda: phases(http_server, "/hook") == ["Healthy"])


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({}, "0 faults"),
        ({"kinds": ["Deployment"]}, "data.notifications[1].kinds[0]: "),
        ({"selector": {"team": "shop"}}, "data.notifications[1].selector"),
        ({"url": "hooks.example.com"}, "data.notifications[1].url: must begin with https://"),
        ({"phases": ["Halted"]}, "warning: data.notifications[1].phases: only sets are Halted"),
    ],
)
def test_lint_checks_the_receivers(sluice, change, finding):
    config = yaml.safe_load(examples("notifications.md")[0])
    receivers = yaml.safe_load(config["data"]["notifications"])
    receivers[1] |= change
    config["data"]["notifications"] = yaml.safe_dump(receivers)
    done = sluice("lint", "--strict", "-", input=json.dumps(config), check=False)
    assert finding in done.stdout + done.stderr
    assert done.returncode == bool(change)
