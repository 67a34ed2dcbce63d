"""Chart versions that are proposed in pull requests, and GitHub App credentials.

Gitea is real. GitHub and GitLab are imitated.
"""

import json

import pytest
import yaml

from support import Reply, secret, wait_for
from support.applications import application
from support.forge_fixtures import gitea_server, host, offline, on  # noqa: F401
from support.forges import GitHub
from support.registries import TEMPLATES, UPDATER, chart_state, following, wait_for_chart
from support.tls import Authority, HttpsServer

# ruff: noqa: F811

FLAGS = ("--controllers", "chart", "--chart-interval", "300ms")
STATE = "sluice.dev/chart-state"
ASK = "sluice.dev/chart-pull-request"


def keep_in_git(kube, charts, host, login=None, change=None):
    """An Application at 1.0.0, whose chart has 1.1.0."""
    source = {"repoURL": charts.push("web", "1.1.0", TEMPLATES)}
    app = following("web", source, write_back_method="git", git_repository=host.url)
    app["metadata"]["annotations"][ASK] = host.name
    if change:
        change(app)
    host.commit("web.yaml", yaml.safe_dump(app).encode())
    login = login or {"username": "acme", "password": host.token}
    kube.apply(secret("git", "repository", url=host.url, **login))
    kube.apply(app)


def version_on(host, branch):
    return yaml.safe_load(host.read(branch, "web.yaml"))["spec"]["source"]["targetRevision"]


def proposed(kube, host, version, count):
    """Waits until the last of that many pull requests is for the version, and returns it."""
    record = wait_for_chart(kube, error=None, message=f"{version} waits for review in ")
    pulls = host.pulls()
    assert [pull.state == "open" for pull in pulls] == [False] * (count - 1) + [True]
    assert pulls[-1].url in record["message"]
    assert pulls[-1].title == f"Update web to {version} in Application web"
    assert version_on(host, pulls[-1].branch) == version
    return pulls[-1]


def restart_without_state(controller, kube):
    controller.kill()
    kube.patch("Application", "web", {"metadata": {"annotations": {STATE: None}}})
    controller.restart()


def shown(controller, kube):
    return json.dumps([kube.events(), kube.list("Application")]) + controller.log()


@on("gitea", "github", "gitlab")
def test_the_life_of_a_pull_request(controller, kube, charts, sluice, host):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    first = proposed(kube, host, "1.1.0", 1)
    assert first.url in sluice("chart", "list").stdout
    assert first.url in sluice("status", "application/web", check=False).stdout
    assert version_on(host, "main") == "1.0.0"

    restart_without_state(controller, kube)
    proposed(kube, host, "1.1.0", 1)
    charts.push("web", "1.2.0", TEMPLATES)
    assert "1.1.0" not in proposed(kube, host, "1.2.0", 1).body

    host.close(1)
    wait_for_chart(kube, refused="1.2.0", message=None)
    assert f"1.2.0: declined in {first.url}" in sluice("chart", "list").stdout
    restart_without_state(controller, kube)
    wait_for_chart(kube, refused="1.2.0")
    controller.settle("Application", planner="chart")
    assert [pull.state for pull in host.pulls()] == ["closed"]

    sluice("chart", "allow", "application/web")
    proposed(kube, host, "1.2.0", 2)
    host.merge(2)
    wait_for_chart(kube, message="1.2.0 is on branch main in Git")

    # The branch is still there, and after a squash it would conflict with main.
    charts.push("web", "1.3.0", TEMPLATES)
    proposed(kube, host, "1.3.0", 3)
    host.merge(3)
    assert version_on(host, "main") == "1.3.0"
    assert host.token not in shown(controller, kube)


@on("gitlab")
def test_failures_and_a_lost_reply_leave_one_pull_request(controller, kube, charts, host):
    refusal = Reply(403, {"message": "insufficient_scope"})
    host.fault = lambda request: request.method == "POST" and refusal
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    wait_for_chart(kube, error="cannot propose 1.1.0")
    wait_for_chart(kube, error="HTTP 403 (insufficient_scope)")
    wait_for(lambda: len(host.calls("POST")) >= 4, "more tries")

    host.fault = lambda request: request.method == "POST" and host.answer(request) and Reply(502)
    pull = proposed(kube, host, "1.1.0", 1)
    assert sum(r.path.endswith("/git-receive-pack") for r in host.server.requests) == 1

    # What the host does not answer is unknown, and not closed.
    host.fault = lambda _: Reply(500, "<html>")
    record = wait_for_chart(kube, error="HTTP 500", refused=None)
    assert record["pullRequest"]["url"] == pull.url
    host.fault = None
    proposed(kube, host, "1.1.0", 1)

    writes = controller.writes()
    controller.settle("Application", planner="chart")
    assert controller.writes() == writes


def test_a_version_that_is_pushed_again_gets_its_new_digest(controller, kube, charts, host):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    before = proposed(kube, host, "1.1.0", 1).body
    charts.push("web", "1.1.0", TEMPLATES | {"NOTES.txt": "changed"})
    wait_for(lambda: host.pulls()[0].body != before, "a new description")
    assert proposed(kube, host, "1.1.0", 1).body.count("sha256:") == 1


@on("gitlab")
def test_a_fork_cannot_stand_in_for_the_pull_request(controller, kube, charts, host):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    own = proposed(kube, host, "1.1.0", 1)
    controller.kill()
    own.fork = True
    host.open(own.branch, "Closed", body=own.body, fork=True, state="closed")
    restart_without_state(controller, kube)
    record = wait_for_chart(kube, message="1.1.0 waits for review")
    assert record["pullRequest"]["number"] == 3


def test_one_that_is_closed_during_an_update_does_not_decline_the_new_version(
    controller, kube, charts, host
):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    first = proposed(kube, host, "1.1.0", 1)
    host.fault = lambda _: version_on(host, first.branch) == "1.2.0" and host.close(1)
    charts.push("web", "1.2.0", TEMPLATES)
    proposed(kube, host, "1.2.0", 2)
    assert "1.2.0" not in first.body


def keep_two_in_git(kube, charts, host):
    """The second chart is db, which has 2.0.0."""

    def add_chart(app):
        second = {"repoURL": charts.push("db", "2.0.0", TEMPLATES), "targetRevision": "1.0.0"}
        app["spec"]["sources"] = [app["spec"].pop("source"), second]
        annotations = app["metadata"]["annotations"]
        del annotations[UPDATER + "chart-version"]
        annotations |= {f"{UPDATER}{chart}.chart-version": "*" for chart in ("web", "db")}

    keep_in_git(kube, charts, host, change=add_chart)


def versions_on(host, branch):
    sources = yaml.safe_load(host.read(branch, "web.yaml"))["spec"]["sources"]
    return [source["targetRevision"] for source in sources]


@on("gitea")
def test_the_charts_of_one_object_share_it(controller, kube, charts, host):
    keep_two_in_git(kube, charts, host)
    controller.start(*FLAGS)
    wait_for_chart(kube, message="waits for review")
    wait_for(lambda: chart_state(kube.get("Application", "web"), "db")["pullRequest"], "db's")
    (pull,) = host.pulls()
    assert pull.title == "Update 2 charts in Application web"
    assert versions_on(host, pull.branch) == ["1.1.0", "2.0.0"]


def test_two_charts_push_once_each_while_it_cannot_be_opened(controller, kube, charts, host):
    host.fault = lambda request: request.method == "POST" and Reply(403)
    keep_two_in_git(kube, charts, host)
    controller.start(*FLAGS)
    wait_for(lambda: len(host.calls("POST")) >= 6, "more tries")
    assert sum(r.path.endswith("/git-receive-pack") for r in host.server.requests) == 2

    host.fault = None
    wait_for(lambda: host.pulls() and "2 charts" in host.pulls()[0].title, "both in one")
    assert versions_on(host, host.pulls()[0].branch) == ["1.1.0", "2.0.0"]

    # What was declined does not come back with the other chart's next version.
    host.close(1)
    wait_for_chart(kube, refused="1.1.0")
    charts.push("web", "1.2.0", TEMPLATES)
    wait_for_chart(kube, message="1.2.0 waits for review")
    assert versions_on(host, host.pulls()[1].branch) == ["1.2.0", "1.0.0"]


@on("github", "gitlab")
def test_a_conflict_is_named(controller, kube, charts, host):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    pull = proposed(kube, host, "1.1.0", 1)
    pull.conflicts = True
    wait_for_chart(kube, message="resolve its conflict")
    pull.conflicts = False
    wait_for(lambda: wait_for_chart(kube, error=None)["message"].endswith(pull.url), "no conflict")


def test_one_that_is_reopened_is_followed_again(controller, kube, charts, host):
    keep_in_git(kube, charts, host)
    controller.start(*FLAGS)
    pull = proposed(kube, host, "1.1.0", 1)
    host.close(1)
    wait_for_chart(kube, refused="1.1.0")
    pull.state = "open"
    wait_for_chart(kube, refused=None)
    proposed(kube, host, "1.1.0", 1)


def test_a_refusal_says_what_to_check(controller, kube, charts, host):
    host.name = "gitea"
    keep_in_git(kube, charts, host, {"password": host.token})
    controller.start(*FLAGS)
    record = wait_for_chart(kube, error=f"{host.site}/api/v1/repos/acme/ops/pulls is not found")
    assert ASK in record["error"]
    advice = {401: "put current ones in their Secret", 403: "lack a right", 405: "has moved"}
    for status, words in advice.items():
        host.fault = lambda _, status=status: Reply(status)
        wait_for_chart(kube, error=words)
    host.fault = lambda _: Reply(403, {"message": "That is over a secondary rate limit"})
    wait_for_chart(kube, error="rate limited with HTTP 403")


@pytest.mark.parametrize("key", ["apiUrl", "githubAppEnterpriseBaseUrl"])
def test_lint_warns_of_an_api_without_credentials(sluice, key):
    for login in ({}, {"password": "token"}):
        keys = {"url": "https://git.invalid/a/b", key: "https://api.invalid", **login}
        done = sluice("lint", "-", input=yaml.safe_dump(secret("git", "repository", **keys)))
        assert (f"{key}: is ignored" in done.stdout + done.stderr) == (not login)


def test_over_ssh_the_secret_has_the_token_and_the_api(controller, kube, charts, host):
    with host.origin.serve_ssh() as (url, key, known_host):
        host.url = url.replace("/ops", "/acme/ops.git")
        login = {"sshPrivateKey": key, "known_hosts": known_host, "apiUrl": host.site}
        keep_in_git(kube, charts, host, login)
        controller.start(*FLAGS)
        wait_for_chart(kube, error="needs a token for the host's API")
        kube.apply(secret("git", "repository", url=host.url, password=host.token, **login))
        proposed(kube, host, "1.1.0", 1)


def test_ignoring_the_host_key_sends_no_token_to_an_unknown_api(controller, kube, charts, tmp_path):
    with HttpsServer(Authority(tmp_path)) as server:
        host = GitHub(server, tmp_path)
        with host.origin.serve_ssh() as (url, key, _):
            host.url = url.replace("/ops", "/acme/ops.git")
            login = {"sshPrivateKey": key, "password": host.token, "apiUrl": host.site}
            keep_in_git(kube, charts, host, login | {"insecureIgnoreHostKey": "true"})
            controller.start(*FLAGS)
            wait_for_chart(kube, error="certificate")
            assert not server.requests
            kube.apply(secret("git", "repository", url=host.url, insecure="true", **login))
            proposed(kube, host, "1.1.0", 1)


@pytest.mark.parametrize(
    ("annotations", "fault"),
    [
        ({ASK: "bitbucket"}, "must be github, gitlab or gitea"),
        ({UPDATER + "git-branch": "main:review"}, "take :REVIEW off git-branch"),
        ({UPDATER + "write-back-method": "argocd"}, "with write-back-method git"),
    ],
)
def test_lint_knows_the_annotation(sluice, annotations, fault):
    app = following("web", {"repoURL": "oci://r.example/web"}, write_back_method="git")
    app["metadata"]["annotations"] |= {ASK: "gitea", **annotations}
    done = sluice("lint", "-", input=yaml.safe_dump(app), check=False)
    assert done.returncode == 1
    assert fault in done.stdout + done.stderr


def test_a_github_app_opens_the_pull_request(controller, kube, charts, host):
    app = host.install_app()
    keep_in_git(kube, charts, host, app | {"githubAppPrivateKey": "not a key"})
    controller.start(*FLAGS)
    wait_for_chart(kube, error="GitHub App 7: githubAppPrivateKey is not an RSA key")
    kube.apply(secret("git", "repository", url=host.url, githubAppInstallationID="9", **app))
    wait_for_chart(kube, error="has no installation 9")

    # With neither an installation nor an API's address, both are found from the repository's URL.
    kube.apply(secret("git", "repository", url=host.url, githubAppInstallationID="", **app))
    proposed(kube, host, "1.1.0", 1)
    host.tokens.clear()
    host.close(1)
    wait_for_chart(kube, refused="1.1.0", error=None)
    assert len(host.issued) == 2
    assert not any(token in shown(controller, kube) for token in host.issued)


@pytest.mark.apply_role
def test_a_github_apps_token_is_kept_and_renewed_in_time(controller, kube, host):
    def deploy(value):
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}}
        host.commit("app/web.json", json.dumps(manifest | {"data": {"n": value}}).encode())
        kube.wait_for("ConfigMap", "web", lambda found: found["data"]["n"] == value)

    keys = host.install_app()
    keys["githubAppPrivateKey"] = keys["githubAppPrivateKey"].replace("\n", "\r\n")
    keys |= {"githubAppInstallationID": "42", "githubAppEnterpriseBaseUrl": f"{host.site}/api/v3"}
    kube.apply(secret("app", "repo-creds", url=f"{host.site}/acme", **keys))
    kube.apply(application("web", kube.namespace, {"repoURL": host.url, "path": "app"}))
    controller.start("--chart-interval", "300ms")
    deploy("1")
    deploy("2")
    assert len(host.issued) == 1

    # A revoked token is replaced. The next ones have two seconds until their renewal is due.
    host.lifetime = 602
    host.tokens.clear()
    deploy("3")
    wait_for(lambda: len(host.issued) >= 3, "a renewal, though no token was refused")
    deploy("4")
    secrets = [*host.issued, keys["githubAppPrivateKey"].splitlines()[1]]
    assert not any(value in shown(controller, kube) for value in secrets)
