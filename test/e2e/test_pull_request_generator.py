"""The pullRequest generator. Gitea is real. GitHub and GitLab are imitated."""

import json
import re
import time

import pytest
import yaml

from support import Reply, examples, secret, wait_for
from support.forge_fixtures import gitea_server, host, offline, on  # noqa: F401
from support.forges import GitLab
from support.tls import Authority, HttpsServer

# ruff: noqa: F811

FLAGS = ("--controllers", "appset", "--chart-interval", "300ms")
TOKEN_REF = {"secretName": "token", "key": "token"}
HOSTILE = """{{ fail "x" }} {{name}} "'$(id)' &: {{"""


def generator(host, fields=None, **more):
    fields = {**host.generator(), "tokenRef": TOKEN_REF, **(fields or {})}
    return {"pullRequest": {host.name: fields, "requeueAfterSeconds": 1, **more}}


def previews(*generators, name="pr-{{.number}}", seen="{{toJson .}}", go=True, project="default"):
    """Each Application has its parameters in the annotation `seen`."""
    spec = {
        "project": project,
        "source": {"repoURL": "https://git.invalid/ops", "path": "."},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
    }
    template = {"metadata": {"name": name, "annotations": {"seen": seen}}, "spec": spec}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web"},
        "spec": {
            "goTemplate": go,
            "generators": list(generators),
            "template": template,
            "syncPolicy": {"preserveResourcesOnDeletion": True},
        },
    }


def start(controller, kube, host, appset):
    kube.apply(secret("token", url=host.site, token=host.token + "\n"))
    kube.apply(appset)
    controller.start(*FLAGS)


def applications(kube, *names):
    """Waits until there are just these, and returns what each has seen."""

    def found():
        seen = {
            a["metadata"]["name"]: a["metadata"]["annotations"]["seen"]
            for a in kube.list("Application")
        }
        assert sorted(seen) == sorted(names), error_of(kube)
        return (seen,)

    return wait_for(found, f"the Applications {names}")[0]


def error_of(kube, name="web"):
    conditions = kube.get("ApplicationSet", name).get("status", {}).get("conditions", [])
    failed = (c for c in conditions if (c["type"], c["status"]) == ("ErrorOccurred", "True"))
    return next(failed, {"message": ""})["message"]


def fails_with(kube, part, name="web"):
    def shown():
        assert part in error_of(kube, name)
        return True

    wait_for(shown, f"the error {part}")


@on("gitea", "github", "gitlab")
def test_each_pull_request_that_passes_gets_an_application(controller, kube, host):
    host.page_size = 2
    first = host.open("feat/Über_size&more", HOSTILE, ["preview", "a b&c"])
    host.open("feat/unlabelled", "Two", ["preview"])
    host.open("chore/three", "Three", ["preview", "a b&c"])
    host.open("chore/four", "[deploy] Four", ["preview", "a b&c"])
    filters = [{"branchMatch": "^feat/", "targetBranchMatch": "^main$"}, {"titleMatch": r"^\[dep"}]
    labels = {"labels": ["preview", "a b&c"]}
    values = {"url": "{{.branch_slug}}.example"}
    start(controller, kube, host, previews(generator(host, labels, filters=filters, values=values)))

    seen = json.loads(applications(kube, "pr-1", "pr-4")["pr-1"])
    assert sorted(seen.pop("labels")) == ["a b&c", "preview"]
    assert seen == {
        "number": "1",
        "title": HOSTILE,
        "author": host.author,
        "branch": "feat/Über_size&more",
        "branch_slug": "feat-uber-sizeandmore",
        "target_branch": "main",
        "target_branch_slug": "main",
        "head_sha": first.sha,
        "head_short_sha": first.sha[:8],
        "head_short_sha_7": first.sha[:7],
        "values": {"url": "feat-uber-sizeandmore.example"},
    }
    host.close(1)
    applications(kube, "pr-4")


def test_no_failure_deletes_an_application(controller, kube, host):
    host.page_size = 2
    for number in range(1, 6):
        host.open(f"b{number}", "Change")
    start(controller, kube, host, previews(generator(host, continueOnRepoNotFoundError=True)))
    applications(kube, *(f"pr-{n}" for n in range(1, 6)))

    def second_page(reply):
        return lambda request: request.query["page"] == "2" and reply

    def limited(_):
        spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 1}
        return Reply(403, {"message": "API rate limit exceeded"}, spent)

    many = [host.show(host.pulls()[0])] * 2001
    faults = {
        "page 2: not found": second_page(Reply(404)),
        "page 2: the API answered HTTP 502": second_page(Reply(502, "<html>")),
        "is not JSON": second_page(Reply(200, '[{"number": 3')),
        "is not a list": lambda _: Reply(200, {}),
        "is not a pull request": lambda _: Reply(200, [None]),
        "broke off": lambda _: Reply(200, [], {"Link": '<?page=2>; rel="next"'}),
        "rate limited with HTTP 403": limited,
        "rate limited with HTTP 429": lambda _: Reply(429, {}, {"Retry-After": 1}),
        "more than 2000 pull requests": lambda _: Reply(200, many),
    }
    for error, host.fault in faults.items():
        fails_with(kube, error)
    host.fault = None
    host.tokens.clear()
    fails_with(kube, "HTTP 401 (Bad credentials: Bearer *****)")
    fails_with(kube, "github: with Secret token: ")
    kube.delete("Secret", "token")
    fails_with(kube, "github: tokenRef: ")
    controller.restart()
    controller.settle("ApplicationSet")
    assert not [write for write in controller.writes() if write.startswith("delete")]


def test_a_pull_request_that_closes_between_pages_hides_no_other(controller, kube, host):
    host.page_size = 2
    for number in range(1, 6):
        host.open(f"b{number}", "Change")
    start(controller, kube, host, previews(generator(host)))
    applications(kube, *(f"pr-{n}" for n in range(1, 6)))
    host.fault = lambda request: request.query["page"] == "2" and host.close(5)
    applications(kube, "pr-1", "pr-2", "pr-3", "pr-4")
    deleted = {write for write in controller.writes() if write.startswith("delete")}
    assert deleted <= {"delete applications pr-5"}


def test_a_repository_that_is_not_found_is_empty_only_on_request(controller, kube, host):
    host.open("one", "One")
    start(controller, kube, host, previews(generator(host)))
    applications(kube, "pr-1")
    host.fault = lambda _: Reply(404, {"message": "Not Found"})
    fails_with(kube, "not found (Not Found)")
    applications(kube, "pr-1")
    kube.apply(previews(generator(host, continueOnRepoNotFoundError=True)))
    applications(kube)


@pytest.mark.parametrize("go", [True, False])
def test_in_a_matrix_and_a_merge_a_title_stays_text(controller, kube, host, go):
    def tag(name):
        return "{{" + "." * go + name + "}}"

    title = f"{tag('server')} {HOSTILE}"
    host.open("one", title)
    host.open("two", "Plain")
    clusters = {"clusters": {"values": {"t": tag("title")}}}
    stages = {"list": {"elements": [{"stage": "qa", "u": tag("title")}]}}
    inner = {"matrix": {"generators": [clusters, stages]}}
    merged = [generator(host), {"list": {"elements": [{"number": "2", "title": "Merged"}]}}]
    merge = {"merge": {"mergeKeys": ["number"], "generators": merged}}
    appset = previews(
        {"matrix": {"generators": [merge, inner]}},
        name=f"pr-{tag('number')}-{tag('stage')}",
        seen=f"{tag('values.t')}|{tag('u')}",
        go=go,
    )
    start(controller, kube, host, appset)
    seen = applications(kube, "pr-1-qa", "pr-2-qa")
    assert seen == {"pr-1-qa": f"{title}|{title}", "pr-2-qa": "Merged|Merged"}


@pytest.mark.parametrize("go", [True, False])
def test_in_a_patch_a_title_stays_text(controller, kube, host, go):
    titles = ['x", added: "1', "fix: it's [a] #1 \\ *"]
    for title in titles:
        host.open("feat/{a,b}", title)
    dot = "." * go
    appset = previews(generator(host), name="pr-{{" + dot + "number}}", seen="", go=go)
    tags = "{{" + dot + "title}}|{{" + dot + "branch}}"
    appset["spec"]["templatePatch"] = f'metadata: {{annotations: {{seen: "{tags}"}} }}'
    start(controller, kube, host, appset)
    seen = applications(kube, "pr-1", "pr-2")
    assert seen == {f"pr-{n}": title + "|feat/{a,b}" for n, title in enumerate(titles, 1)}
    assert "added" not in kube.get("Application", "pr-1")["metadata"]["annotations"]


@pytest.mark.parametrize("go", [True, False])
def test_in_a_patch_a_title_is_no_number_and_changes_no_other_tag(controller, kube, host, go):
    titles = ["1234", "true", "null", "1e3"]
    for title in titles:
        host.open(title, title)
    appset = previews(generator(host, values={"n": "1234"}), name="pr-{{.number}}", seen="", go=go)
    appset["spec"]["templatePatch"] = (
        "metadata:\n  annotations:\n    seen: {{.title}}\n"
        "spec:\n  revisionHistoryLimit: {{.values.n}}\n  source:\n    targetRevision: {{.branch}}\n"
    )
    if not go:
        appset = json.loads(json.dumps(appset).replace("{{.", "{{"))
    start(controller, kube, host, appset)
    expected = {f"pr-{n}": title for n, title in enumerate(titles, 1)}
    assert applications(kube, *expected) == expected
    for name, title in expected.items():
        spec = kube.get("Application", name)["spec"]
        assert (spec["source"]["targetRevision"], spec["revisionHistoryLimit"]) == (title, 1234)


def test_a_branch_in_a_name_gets_advice(controller, kube, sluice, host):
    for name, warns in {"pr-{{.branch_slug}}": False, "pr-{{.branch}}": True}.items():
        appset = previews(generator(host), name=name)
        done = sluice("lint", "-", input=yaml.safe_dump(appset))
        assert ("use number or branch_slug" in done.stdout + done.stderr) == warns
    host.open("feature/x", "One")
    start(controller, kube, host, appset)
    fails_with(kube, "use number or branch_slug. Until then the set deletes nothing")


def test_a_matrix_names_the_repository(controller, kube, host):
    def appset(repo):
        repos = {"list": {"elements": [{"repo": repo}]}}
        return previews({"matrix": {"generators": [repos, generator(host, {"repo": "{{.repo}}"})]}})

    host.open("one", "One")
    start(controller, kube, host, appset("ops/../../user?"))
    fails_with(kube, 'generators[1].pullRequest.github: "acme/ops/../../user?" is not OWNER/')
    assert not host.server.requests
    kube.apply(appset("ops"))
    applications(kube, "pr-1")


def test_a_token_goes_only_where_its_secret_says(controller, kube, host, sluice):
    host.open("one", "One")
    kube.apply(previews(generator(host)))
    controller.start(*FLAGS)
    here = f"{host.site}/acme/ops"
    refused = [
        (None, {}, f"does not say that it is for {here}"),
        ("cluster", {"url": here}, "is a cluster Secret"),
        ("scm-creds", {}, "does not say that it is for"),
        ("repo-creds", {"url": here, "project": "theirs"}, "is for another AppProject"),
        (None, {"url": f"{host.site}/acme-other"}, "does not say that it is for"),
        (None, {"url": here, "token": ""}, "has no key token"),
        (None, {"url": here.replace("http:", "https:")}, "does not say that it is for"),
    ]
    for number, (kind, keys, _) in enumerate(refused):
        name = f"case-{number}"
        kube.apply(secret(name, kind, **{"token": host.token, **keys}))
        appset = previews(generator(host, {"tokenRef": TOKEN_REF | {"secretName": name}}))
        kube.apply(appset | {"metadata": {"name": name}})
    for number, (_, _, error) in enumerate(refused):
        fails_with(kube, error, f"case-{number}")
    linted = sluice("lint", "--cluster", f"--home-namespace={kube.namespace}", check=False).stdout
    for name, error in [
        ("web", "not found"),
        *((f"case-{n}", e[2]) for n, e in enumerate(refused)),
    ]:
        assert re.search(f"{kube.namespace}/{name}: .*tokenRef: .*{re.escape(error)}", linted)

    project = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"}
    kube.apply(project | {"metadata": {"name": "default"}, "spec": {"sourceRepos": ["https://*"]}})
    fails_with(kube, "spec.sourceRepos does not allow")
    kube.apply(secret("token", "scm-creds", url=f"{host.site}/acme", token=host.token))
    controller.settle("ApplicationSet")
    assert not host.server.requests
    kube.delete("AppProject", "default")
    applications(kube, "pr-1")


def test_a_github_app(controller, kube, host):
    host.open("one", "One")
    keys = host.install_app() | {"githubAppEnterpriseBaseUrl": f"{host.site}/api/v3"}
    kube.apply(secret("app", "repo-creds", url=f"{host.site}/other", **keys))
    kube.apply(previews(generator(host, {"appSecretName": "app"})))
    controller.start(*FLAGS)
    fails_with(kube, "appSecretName: Secret app does not say that it is for")
    kube.apply(secret("app", "repo-creds", url=f"{host.site}/acme", project="theirs", **keys))
    fails_with(kube, "no repo-creds Secret app that the template's project may use")
    assert not host.server.requests
    kube.apply(secret("app", "repo-creds", url=f"{host.site}/acme", project="default", **keys))
    applications(kube, "pr-1")


def test_gitlab_with_its_own_authority_lists_all_states(controller, kube, tmp_path):
    authority = Authority(tmp_path)
    with HttpsServer(authority) as server:
        host = GitLab(server, tmp_path)
        host.open("one", "One", state="merged")
        start(controller, kube, host, previews(generator(host, {"pullRequestState": ""})))
        fails_with(kube, "certificate")
        reference = {"configMapName": "authority", "key": "pem"}
        kube.apply(previews(generator(host, {"pullRequestState": "", "caRef": reference})))
        fails_with(kube, "there is no ConfigMap authority")
        controller.configure({"pem": authority.ca.read_text()}, "authority")
        applications(kube, "pr-1")
        host.open("two", "Two")
        kube.apply(previews(generator(host, {"insecure": True})))
        applications(kube, "pr-2")


@on("gitea")
def test_giteas_webhook_and_the_refresh_annotation_do_not_wait(controller, kube, host):
    host.open("one", "One")
    kube.apply(secret("sluice-webhook", secret="shared"))
    start(controller, kube, host, previews(generator(host, requeueAfterSeconds=3600)))
    applications(kube, "pr-1")

    host.open("two", "Two")
    refresh = {"argocd.argoproj.io/application-set-refresh": "true"}
    kube.patch("ApplicationSet", "web", {"metadata": {"annotations": refresh}})
    applications(kube, "pr-1", "pr-2")

    config = {"url": f"{controller.url}/webhook", "content_type": "json", "secret": "shared"}
    hook = {"type": "gitea", "active": True, "events": ["pull_request"], "config": config}
    host.call("POST", "hooks", hook)
    host.close(1)
    applications(kube, "pr-2")


GITHUB = {"api": "https://git.invalid", "owner": "acme", "repo": "ops"}
LINTED = {
    "pullRequest.bitbucket: is not supported": {"bitbucket": {"owner": "a"}},
    "pullRequest.bitbucketServer: is not supported": {"bitbucketServer": {"project": "a"}},
    "pullRequest.azuredevops: is not supported": {"azuredevops": {"project": "a"}},
    "pullRequest: needs one of github, gitlab or gitea": {"filters": []},
    "gitea: cannot go with github": {"github": GITHUB, "gitea": GITHUB},
    "gitea.api: is required": {"gitea": {"owner": "acme", "repo": "ops"}},
    "github.insecure: ": {"github": GITHUB | {"insecure": True}},
    "github: the API's address must be": {"github": GITHUB | {"api": "https://u:p@git.invalid"}},
    "tokenRef.key: is required": {"github": GITHUB | {"tokenRef": {"secretName": "a"}}},
    "secretName: must be the name": {
        "github": GITHUB | {"tokenRef": {"secretName": "a/b", "key": "k"}}
    },
    "pullRequestState: must be opened": {"gitlab": {"project": "1", "pullRequestState": "open"}},
    "filters[0].titleMatch: ": {"github": GITHUB, "filters": [{"titleMatch": "("}]},
    "filters[0].labelMatch: ": {"github": GITHUB, "filters": [{"labelMatch": "a"}]},
}


def test_lint(sluice):
    def lint(text):
        done = sluice("lint", "-", input=text, check=False)
        return done.returncode, done.stdout + done.stderr

    for fault, fields in LINTED.items():
        status, output = lint(yaml.safe_dump(previews({"pullRequest": fields})))
        assert (status, fault in output) == (1, True), output

    appset = previews({"pullRequest": {"github": GITHUB}})
    for tag, warns in {".title": True, ".title | toJson": False, ".branch_slug": False}.items():
        appset["spec"]["template"]["spec"]["source"]["helm"] = {"values": "a: {{ " + tag + " }}"}
        assert ("pass it through toJson" in lint(yaml.safe_dump(appset))[1]) == warns

    for go, name, warns in [
        (True, "pr-{{.numbr}}", True),
        (True, "pr-{{.values.team}}-{{index .labels 3}}", False),
        (False, "pr-{{numbr}}", True),
        (False, "pr-{{values.team}}-{{number}}", False),
    ]:
        pulls = {"pullRequest": {"github": GITHUB, "values": {"team": "a"}}}
        appset = previews(pulls, name=name, seen="" if go else "{{ .Release.Name }}", go=go)
        assert ("is no parameter of" in lint(yaml.safe_dump(appset))[1]) == warns, name

    manual = "---\n".join(examples("pull-requests.md"))
    status, output = lint("\ufeff" + manual.replace("\n", "\r\n"))
    assert (status, "warning:" in output) == (0, False), output
