"""Versions written back to Git, over HTTPS and SSH."""

import json

import pytest
import yaml

from support import secret
from support.applications import application
from support.git_servers import Origin
from support.registries import (
    BASIC,
    PASSWORD,
    TEMPLATES,
    UPDATER,
    USER,
    following,
    following_set,
    wait_for_chart,
)
from support.tls import Authority, HttpsServer

QUICK = ("--chart-interval", "500ms")


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path)


def as_saved_on_windows(manifest):
    text = "\ufeff# Café\n---\n" + yaml.safe_dump(manifest)
    return text.replace("1.0.0\n", '"1.0.0"  # pinned\n').replace("\n", "\r\n").encode()


@pytest.mark.apply_role
def test_a_set_kept_in_git_gets_one_commit_and_runs_its_waves(controller, kube, charts, origin):
    source = {"repoURL": charts.push("web", "1.0.0", TEMPLATES), "path": "."}
    appset = following_set("web", source, kube.namespace)
    appset["metadata"]["annotations"][UPDATER + "write-back-method"] = "git"
    before = as_saved_on_windows(appset)
    origin.commit("sets/web.yaml", before)
    kube.apply(
        application("root", kube.namespace, {"repoURL": origin.folder.as_uri(), "path": "sets"})
    )
    controller.start(*QUICK)

    def released(version):
        def is_healthy(obj):
            release = obj["status"]["release"]
            return (release["phase"], release["versions"][0]["targetRevision"]) == (
                "Healthy",
                version,
            )

        kube.wait_for("ApplicationSet", "web", is_healthy)
        waves = [kube.get("ConfigMap", f"web-{wave}") for wave in ("staging", "production")]
        assert [wave["data"]["version"] for wave in waves] == [f"v{version}"] * 2
        assert sorted(waves, key=lambda wave: int(wave["metadata"]["resourceVersion"])) == waves

    released("1.0.0")
    charts.push("web", "1.1.0", TEMPLATES)
    released("1.1.0")
    assert (origin.folder / "sets/web.yaml").read_bytes() == before.replace(b"1.0.0", b"1.1.0")
    assert origin.git("log", "-1", "--format=%s") == "Update web to 1.1.0 in ApplicationSet web"

    origin.git("revert", "--no-edit", "HEAD")
    released("1.0.0")
    wait_for_chart(kube, kind="ApplicationSet", refused="1.1.0")

    controller.settle("ApplicationSet", planner="chart")
    assert origin.git("log", "-1", "--format=%s").startswith("Revert")
    assert origin.git("rev-list", "--count", "HEAD") == "3"


def keep_in_git(kube, charts, origin, url, **annotations):
    source = {"repoURL": charts.push("web", "1.1.0", TEMPLATES)}
    app = following("web", source, git_repository=url, **annotations)
    origin.commit("web.yaml", as_saved_on_windows(app))
    kube.apply(app)


def test_a_review_branch_over_https(controller, kube, charts, origin, tmp_path):
    authority = Authority(tmp_path)
    with HttpsServer(authority) as server:
        url = origin.serve_http(server, BASIC)
        branch = "main:update-{{.Chart}}-{{.Version}}"
        keep_in_git(
            kube, charts, origin, url, write_back_method="git:secret:push", git_branch=branch
        )
        kube.apply(secret("push", url=url, username=USER, password="stale-password"))
        config = {"git.user": "Chart bot", "git.email": "bot@example.com"}
        controller.start("--controllers", "chart", *QUICK, config=config)
        wait_for_chart(kube, error="add its authority")

        controller.configure({"127.0.0.1": authority.ca.read_text()}, "argocd-tls-certs-cm")
        wait_for_chart(kube, error="check the password")
        kube.apply(secret("push", url=url, username=USER, password=PASSWORD))
        wait_for_chart(kube, version="1.0.0", error=None, message="on branch update-web-1.1.0")

    log = origin.git("log", "--format=%an <%ae>", "main..update-web-1.1.0")
    assert log == "Chart bot <bot@example.com>"
    assert origin.git("rev-list", "--count", "main") == "1"
    shown = json.dumps(kube.events()) + controller.log()
    assert PASSWORD not in shown
    assert "stale-password" not in shown


def test_ssh_needs_a_known_host(controller, kube, charts, origin):
    with origin.serve_ssh() as (url, key, known_host):
        keep_in_git(kube, charts, origin, url, write_back_method="git")
        kube.apply(secret("git", "repository", url=url, sshPrivateKey=key.replace("\n", "\r\n")))
        controller.start("--controllers", "chart", *QUICK)
        wait_for_chart(kube, error="add its key to known_hosts")

        controller.configure({"ssh_known_hosts": known_host}, "argocd-ssh-known-hosts-cm")
        commit = wait_for_chart(kube, error=None, committed="commit")["committed"]["commit"]
    assert commit == origin.git("rev-parse", "main")
    assert origin.git("show", "--format=", "--numstat") == "1\t1\tweb.yaml"
