"""The chart controller: what it pins, with which credentials, and what it does about faults."""

import hashlib
import json
import threading
import time
from pathlib import Path

import pytest
import yaml

from sluice_sandbox import free_port, run
from support import CHECKOUT, Reply, examples, secret, wait_for
from support.http_server import HttpServer
from support.registries import (
    BASIC,
    PASSWORD,
    TEMPLATES,
    USER,
    Ecr,
    Imitation,
    chart_state,
    following,
    following_set,
    forward,
    start_registry,
    wait_for_chart,
)
from support.tls import Authority

pytestmark = pytest.mark.apply_role

QUICK = ("--chart-interval", "300ms")
ALONE = ("--controllers", "chart", *QUICK)


def has_looked(controller):
    """Waits until the chart updater has listed the versions, and has acted on them."""
    wait_for(lambda: any('type="chart-versions"' in series for series in controller.metrics()))
    controller.settle("Application", planner="chart")


def deployed(kube, name, version):
    kube.wait_for("ConfigMap", name, lambda cm: cm["data"]["version"] == f"v{version}")


def synced_here(app, namespace):
    app["spec"]["destination"]["namespace"] = namespace
    app["spec"]["syncPolicy"] = {"automated": {}}
    return app


def reasons(kube, name):
    return [e["reason"] for e in kube.events(name) if e["reason"].startswith("Chart")]


def test_a_push_is_deployed_and_a_person_can_set_it_back(controller, kube, charts, sluice):
    source = {"repoURL": charts.push("web", "1.0.0", TEMPLATES), "path": "."}
    kube.apply(synced_here(following("web", source, "^1"), kube.namespace))
    controller.start(*QUICK)
    deployed(kube, "web", "1.0.0")

    charts.push("web", "2.0.0", TEMPLATES)
    charts.push("web", "1.1.0+b7", TEMPLATES)
    deployed(kube, "web", "1.1.0+b7")
    digest = wait_for_chart(kube, version="1.1.0+b7")["digest"]
    kube.wait_for("Application", "web", lambda app: app["status"]["sync"]["revision"] == digest)
    wait_for(lambda: reasons(kube, "web") == ["ChartUpdated"])

    kube.patch("Application", "web", {"spec": {"source": {"targetRevision": "1.0.0"}}})
    wait_for_chart(kube, refused="1.1.0+b7", newest="1.0.0")
    controller.restart()
    deployed(kube, "web", "1.0.0")
    has_looked(controller)
    assert chart_state(kube.get("Application", "web"))["version"] == "1.0.0"
    manual = (CHECKOUT / "docs/charts.md").read_text()
    assert f"$ sluice chart list\n{sluice('chart', 'list').stdout}```" in manual

    assert (
        "9.0.0 is not refused" in sluice("chart", "allow", "app/web", "9.0.0", check=False).stderr
    )
    sluice("chart", "allow", "application/web", "1.1.0+b7", "--reason", "a false alarm")
    assert "chart allow 1.1.0+b7, by " in sluice("history", "application/web").stdout
    deployed(kube, "web", "1.1.0+b7")

    charts.push("web", "1.1.0+b7", TEMPLATES, values={"other": "content"})
    wait_for(lambda: "ChartReplaced" in reasons(kube, "web"))
    assert json.loads(sluice("chart", "list", "--json").stdout)[0]["digest"] != digest


def test_the_manuals_example_ages_a_version_across_a_restart(controller, kube, charts):
    example = examples("charts.md")[0]
    kube.apply(example.replace("registry.example.com/charts", charts.url.removeprefix("oci://")))
    charts.push("web", "1.2.1", TEMPLATES)
    controller.start(*ALONE)
    wait_for_chart(kube, version="1.2.0", newest="1.2.1", firstSeen="1.2.1")

    before = chart_state(kube.get("Application", "web"))
    controller.restart()
    has_looked(controller)
    assert chart_state(kube.get("Application", "web")) == before
    shorter = {"metadata": {"annotations": {"sluice.dev/chart-min-age": "2s"}}}
    kube.patch("Application", "web", shorter)
    wait_for_chart(kube, version="1.2.1", firstSeen=None)


def test_secrets_are_found_and_may_be_rotated(sandbox, controller, kube, charts, tmp_path):
    authority = Authority(tmp_path)
    host = start_registry(sandbox, authority)
    charts.push("web", "1.1.0", TEMPLATES)
    source = {"repoURL": f"{host}/{kube.namespace}", "chart": "web"}
    login = yaml.safe_load(examples("repositories.md")[0])
    login["stringData"] |= {"url": host, "ca.crt": authority.ca.read_text()}
    kube.apply(login)
    docker = {".dockerconfigjson": json.dumps({"auths": {host: {"auth": BASIC.split()[1]}}})}
    kube.apply(secret("pull", url=host, login=f"{USER}:{PASSWORD}", **docker))

    kube.apply(synced_here(following("web", source), kube.namespace))
    kube.apply(following("docker", source, pull_secret="pullsecret:pull"))
    kube.apply(following("absent", source, pull_secret="pullsecret:absent"))
    several = following("key", source, pull_secret=f"secret:{kube.namespace}/pull#login")
    values = {"repoURL": (tmp_path / "values").as_uri(), "ref": "values", "targetRevision": "main"}
    several["spec"]["sources"] = [values, several["spec"].pop("source")]
    kube.apply(several)
    controller.start(*QUICK)

    wait_for_chart(kube, "docker", version="1.1.0")
    wait_for_chart(kube, "key", version="1.1.0")
    sources = kube.get("Application", "key")["spec"]["sources"]
    assert sources == [values, {**source, "targetRevision": "1.1.0"}]
    wait_for_chart(kube, "absent", error='pull-secret: secrets "absent" not found')
    wait_for_chart(kube, version="1.0.0", error="refused with HTTP 401")

    login["stringData"]["password"] = PASSWORD
    kube.apply(login)
    deployed(kube, "web", "1.1.0")
    assert PASSWORD not in json.dumps([kube.list("Application"), kube.events()]) + controller.log()


def test_the_operator_can_name_a_credential_helper(sandbox, controller, kube, charts, tmp_path):
    charts.push("web", "1.1.0", TEMPLATES)
    helper = tmp_path / "helper"
    helper.write_text(f"#!/bin/sh\necho '{json.dumps({'Username': USER, 'Secret': PASSWORD})}'\n")
    helper.chmod(0o755)
    with HttpServer() as server:
        Ecr(server, sandbox.registry)
        kube.apply(following("web", {"repoURL": f"oci://{server.address}/{kube.namespace}/web"}))
        controller.start(*ALONE, config={"credentialHelpers": {"127.0.0.1:*": str(helper)}})
        wait_for_chart(kube, version="1.1.0")


def test_a_classic_helm_repository(controller, kube, charts, http_server, tmp_path):
    site = tmp_path / "site"

    def publish(version):
        home = {f"HELM_{part}_HOME": str(tmp_path) for part in ("CACHE", "CONFIG", "DATA")}
        run("helm", "package", charts.write("web", version, TEMPLATES), "-d", site, env=home)
        run("helm", "repo", "index", site, env=home)
        archive = (site / f"web-{version}.tgz").read_bytes()
        return hashlib.sha256(archive).hexdigest()

    def serve(request):
        if request.headers["Authorization"] != BASIC:
            return Reply(401)
        return Reply(200, (site / Path(request.path.replace("1.2.0", "1.1.0")).name).read_bytes())

    url = http_server.route("*", serve) + "/stable"
    digest = publish("1.1.0")
    kube.apply(secret("helm", "repository", url=url, username=USER, password=PASSWORD))
    kube.apply(synced_here(following("web", {"repoURL": url, "chart": "web"}), kube.namespace))
    controller.start(*QUICK)
    deployed(kube, "web", "1.1.0")
    wait_for_chart(kube, digest=digest)

    publish("1.2.0")  # for which the server sends another archive than the index describes
    kube.wait_for("Application", "web", lambda app: "the archive is not" in str(app["status"]))


def test_a_faulty_registry_holds_up_only_its_own(sandbox, controller, kube, charts):
    charts.push("web", "1.1.0", TEMPLATES)
    path, unstuck = f"{kube.namespace}/web", threading.Event()
    with HttpServer() as garbage, HttpServer() as slow, HttpServer() as limited:
        garbage.reply("*", body="<html>Sign in</html>")
        slow.route("*", lambda _: unstuck.wait() and Reply(504))
        limited.reply("*", 429, "<html>Slow down</html>")
        hosts = {"garbage": garbage.address, "limited": limited.address, "good": sandbox.registry}
        hosts["down"] = f"127.0.0.1:{free_port()}"
        for name, host in hosts.items():
            kube.apply(following(name, {"repoURL": f"oci://{host}/{path}"}))
        for i in range(15):  # more than there are threads
            kube.apply(following(f"slow-{i}", {"repoURL": f"oci://{slow.address}/{i}/web"}))
        for i in range(49):
            kube.apply(following(f"limited-{i}", {"repoURL": f"oci://{limited.address}/{path}"}))
        controller.start(*ALONE)

        wait_for_chart(kube, "garbage", version="1.0.0", error="not a list of tags")
        wait_for_chart(kube, "down", version="1.0.0", error="check the address")
        wait_for_chart(kube, "limited-48", version="1.0.0", error="rate limited")
        limited_at = time.monotonic()
        charts.push("web", "1.2.0", TEMPLATES)
        wait_for_chart(kube, "good", version="1.2.0")
        assert len(limited.requests) <= 2 + (time.monotonic() - limited_at) // 30
        wait_for(lambda: controller.writes().count("patch applications garbage") == 1)

        unstuck.set()
        wait_for_chart(kube, "slow-14", version="1.0.0", error="HTTP 504")
        garbage.route("*", lambda request: forward(sandbox.registry, request))
        wait_for_chart(kube, "garbage", version="1.2.0", error=None)


def test_a_thousand_apps_and_ten_thousand_tags_cost_one_listing(
    sandbox, controller, kube, charts, http_server
):
    charts.push("web", "1.1.0", TEMPLATES)
    registry = Imitation(http_server, sandbox.registry)
    registry.extra_tags = [f"0.{i // 100}.{i % 100}" for i in range(9_999)]
    registry.page_size = 100
    login = {"username": USER, "password": PASSWORD, "insecureOCIForceHttp": "true"}
    kube.apply(secret("registry", "repository", url=http_server.address, **login))
    source = {"repoURL": f"{http_server.address}/{kube.namespace}", "chart": "web"}
    for i in range(1000):
        kube.create(following(f"web-{i}", source, f"^1 || ^{i + 2}"))

    interval, started = 10, time.monotonic()
    controller.start("--controllers", "chart", "--chart-interval", f"{interval}s")
    wait_for_chart(kube, "web-999", version="1.1.0")

    def versions():
        return {app["spec"]["source"]["targetRevision"] for app in kube.list("Application")}

    wait_for(lambda: versions() == {"1.1.0"}, timeout=300)
    wait_for(lambda: registry.listings() >= 2)
    assert registry.listings() <= 1 + (time.monotonic() - started) // interval
    assert registry.count("/tags/list") <= 101 * registry.listings() + 1
    assert registry.count("/manifests/") == 1
    wait_for(lambda: sum(write.startswith("patch app") for write in controller.writes()) == 1000)


def test_a_sets_own_applications_are_left_to_it(controller, kube, charts):
    source = {"repoURL": charts.push("web", "1.1.0", TEMPLATES), "path": "."}
    appset = following_set("web", source, kube.namespace)
    appset["spec"]["template"]["metadata"]["annotations"] = appset["metadata"].pop("annotations")
    kube.apply(appset)
    controller.start("--controllers", "chart,appset", *QUICK)

    wait_for(lambda: any("annotate the set" in e["message"] for e in kube.events("web-staging")))
    app = kube.get("Application", "web-staging")
    assert app["spec"]["source"]["targetRevision"] == "1.0.0"
    assert "sluice.dev/chart-state" not in app["metadata"]["annotations"]


def test_a_dry_run_changes_nothing(controller, kube, charts):
    app = kube.apply(following("web", {"repoURL": charts.push("web", "1.1.0", TEMPLATES)}))
    controller.start(*ALONE, "--chart-dry-run")
    wait_for(lambda: "would update 1.0.0 to 1.1.0" in controller.log())
    has_looked(controller)
    assert kube.get("Application", "web")["spec"] == app["spec"]
    assert not [write for write in controller.writes() if " events" not in write]
