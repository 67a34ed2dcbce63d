"""GitHub and GitLab, imitated. docs/tested-against.md names their references. Git itself is real.

Each has one project. support/gitea.py offers the same methods on the real Gitea.
"""

import base64
import json
import math
import re
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import ClassVar
from urllib.parse import quote, urlencode

from sluice_sandbox import SandboxError, run

from .git_servers import Origin
from .http_server import Reply

TOKEN = "tok-3f9a1c77e2"


@dataclass
class Pull:
    number: int
    title: str
    branch: str
    body: str = ""
    target: str = "main"
    state: str = "open"  # or closed, or merged
    labels: list = field(default_factory=list)
    fork: bool = False
    conflicts: bool = False
    sha: str = ""
    url: str = ""


class Imitation:
    """Attributes: fault is None, or a function of an API request that may return a Reply instead
    of the usual one; tokens are those that it takes; page_size is the most in a page."""

    token = TOKEN
    author = "author"
    page_size = 100

    def __init__(self, server, folder):
        self.server, self.site = server, server.url
        self.url = f"{self.site}/{self.project}.git"
        self.origin = Origin(folder)
        self.tokens = {TOKEN}
        self.fault = None
        self._pulls = []
        self.commit("README", b"ops\n")
        server.route("*", self._serve)

    # What a person does.

    def commit(self, name, content):
        self.origin.commit(name, content)

    def read(self, branch, name):
        return self.origin.git("show", f"{branch}:{name}")

    def pulls(self):
        return self._pulls

    def open(self, branch, title, labels=(), **more):
        number = len(self._pulls) + 1
        url = f"{self.site}/{self.project}/{self.page}/{number}"
        sha = f"{number:x}".ljust(40, "e")
        self._pulls.append(
            Pull(number, title, branch, labels=list(labels), sha=sha, url=url, **more)
        )
        return self._pulls[-1]

    def close(self, number):
        self._pulls[number - 1].state = "closed"

    def merge(self, number):
        """Squashes it, and leaves its branch."""
        self.origin.git("merge", "--squash", self._pulls[number - 1].branch)
        self.origin.git("commit", "--message=Merge")
        self._pulls[number - 1].state = "merged"

    def calls(self, method):
        return [r for r in self.server.requests if r.method == method and self.route in r.path]

    # The server.

    def _serve(self, request):
        if request.path.startswith("/api/"):
            return (self.fault and self.fault(request)) or self.answer(request)
        kind, _, login = request.headers.get("Authorization", "").partition(" ")
        if kind != "Basic" or base64.b64decode(login).decode().partition(":")[2] not in self.tokens:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        path = request.path.replace(f"/{self.project}.git", "/ops")
        return self.origin.answer_http(replace(request, path=path))

    def answer(self, request):
        if request.path.startswith("/api/v3/app/"):
            return Reply(404, {"message": "Not Found"})
        assert request.headers["User-Agent"]
        authorization = request.headers.get("Authorization")
        if authorization and authorization.removeprefix("Bearer ") not in self.tokens:
            return Reply(401, {"message": f"Bad credentials: {authorization}"})
        found = re.fullmatch(re.escape(self.route) + r"(?:/(\d+))?", request.path)
        if not found or not authorization:
            return Reply(404, {"message": "Not Found"})
        if request.method != "GET":
            assert request.headers["Content-Type"] == "application/json"
        if not found[1]:
            return self._create(request.json()) if request.body else self._list(request)
        if int(found[1]) > len(self._pulls):
            return Reply(404, {"message": "Not Found"})
        pull = self._pulls[int(found[1]) - 1]
        if request.method != "GET":
            assert request.method == self.update_method
            pull.title, pull.body = request.json()["title"], request.json()[self.keys[2]]
        return Reply(200, self.show(pull) | self.details(pull))

    def _create(self, fields):
        branch, target, body = (fields[key] for key in self.keys)
        assert self.origin.git("rev-list", f"{target}..{branch}")
        if any(p.branch == branch and p.state == "open" and not p.fork for p in self._pulls):
            return self.duplicate
        return Reply(201, self.show(self.open(branch, fields["title"], body=body, target=target)))

    def _list(self, request):
        for key, value in request.query.items():
            assert re.fullmatch(
                (self.parameters | {"page": r"\d+", "per_page": r"\d+"})[key], value
            )
        found = [self.show(p) for p in reversed(self._pulls) if self.matches(p, request.query)]
        size = min(int(request.query.get("per_page", self.usual_page_size)), self.page_size)
        page = int(request.query.get("page", 1))
        last = max(1, math.ceil(len(found) / size))
        places = {"prev": page - 1, "next": page + 1, "first": 1, "last": last}
        places = {rel: number for rel, number in places.items() if 1 <= number <= last}
        links = ", ".join(
            f'<{self.site}{request.path}?{urlencode({**request.query, "page": n})}>; rel="{rel}"'
            for rel, n in places.items()
        )
        headers = self.page_headers(links, places, len(found))
        return Reply(200, found[(page - 1) * size : page * size], headers)


class GitHub(Imitation):
    """GitHub Enterprise Server. Attributes: issued are the tokens that its App has been given, and
    lifetime is their seconds."""

    name, project, page = "github", "acme/ops", "pull"
    route = "/api/v3/repos/acme/ops/pulls"
    update_method, keys = "PATCH", ("head", "base", "body")
    errors: ClassVar = [{"resource": "PullRequest", "code": "custom", "message": "It exists"}]
    duplicate = Reply(422, {"message": "Invalid", "documentation_url": "", "errors": errors})
    lifetime, usual_page_size = 3600, 30
    parameters: ClassVar = {
        "state": "open|closed|all",
        "head": "[^:]+:.+",
        "sort": "created|updated|popularity|long-running",
        "direction": "asc|desc",
    }

    def page_headers(self, links, places, _):
        return {"Link": links} if places["last"] > 1 else {}

    def details(self, pull):
        """What a list leaves out."""
        return {"mergeable": not pull.conflicts}

    def generator(self):
        return {"api": self.site, "owner": "acme", "repo": "ops"}

    def matches(self, pull, query):
        head = f"{'stranger' if pull.fork else 'acme'}:{pull.branch}"
        state = "open" if pull.state == "open" else "closed"
        return query.get("state", "open") in (state, "all") and query.get("head", head) == head

    def show(self, pull):
        return {
            "id": 9000 + pull.number,
            "number": pull.number,
            "html_url": pull.url,
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "title": pull.title,
            "body": pull.body or None,
            "user": {"login": self.author},
            "labels": [{"name": label} for label in pull.labels],
            "head": {"ref": pull.branch, "sha": pull.sha, "repo": {"id": 1 + pull.fork}},
            "base": {"ref": pull.target, "repo": {"id": 1}},
        }

    def install_app(self):
        """Makes the App 7, with the installation 42, and returns its Secret's keys."""
        self._key = self.origin.folder.parent / "app.pem"
        run("openssl", "genrsa", "-traditional", "-out", self._key, "2048")
        self.issued, self.tokens = [], set()
        self.server.route("/api/v3/app/installations/42/access_tokens", self._issue)
        self.server.route(
            "/api/v3/repos/acme/ops/installation",
            lambda request: self._refuse_jwt(request) or Reply(200, {"id": 42}),
        )
        return {"githubAppID": "7", "githubAppPrivateKey": self._key.read_text()}

    def _refuse_jwt(self, request):
        signed, _, signature = request.headers["Authorization"][len("Bearer ") :].rpartition(".")
        assert re.fullmatch(r"[\w-]+\.[\w-]+", signed)
        header, claims = (json.loads(base64.urlsafe_b64decode(p + "==")) for p in signed.split("."))
        file = self._key.with_name(f"signature-{time.monotonic_ns()}")
        file.write_bytes(base64.urlsafe_b64decode(signature + "=="))
        verify = ("dgst", "-sha256", "-prverify", self._key, "-signature", file)
        try:
            run("openssl", *verify, stdin=signed)
        except SandboxError:
            return Reply(401, {"message": "A JSON web token could not be decoded"})
        assert (header["alg"], str(claims["iss"])) == ("RS256", "7")
        assert claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 600
        return None

    def _issue(self, request):
        assert request.method == "POST"
        if refusal := self._refuse_jwt(request):
            return refusal
        token = f"ghs_installation{time.monotonic_ns()}"
        self.issued.append(token)
        self.tokens.add(token)
        end = datetime.fromtimestamp(time.time() + self.lifetime, UTC)
        return Reply(201, {"token": token, "expires_at": f"{end:%Y-%m-%dT%H:%M:%SZ}"})


class GitLab(Imitation):
    name, project, page = "gitlab", "acme/platform/ops", "-/merge_requests"
    route = f"/api/v4/projects/{quote(project, safe='')}/merge_requests"
    update_method, keys = "PUT", ("source_branch", "target_branch", "description")
    duplicate = Reply(409, {"message": ["Another open merge request already exists"]})
    usual_page_size = 20
    parameters: ClassVar = {
        "state": "opened|closed|locked|merged|all",
        "source_branch": ".+",
        "labels": ".+",
        "order_by": "created_at|updated_at",
        "sort": "asc|desc",
    }

    def page_headers(self, links, places, total):
        return {"Link": links, "X-Next-Page": places.get("next", ""), "X-Total": total}

    def details(self, pull):
        return {"has_conflicts": pull.conflicts}

    def generator(self):
        return {"api": self.site + "/", "project": self.project, "pullRequestState": "opened"}

    def matches(self, pull, query):
        labels = set(query["labels"].split(",")) if "labels" in query else set()
        return (
            query.get("state", "all") in (self.show(pull)["state"], "all")
            and query.get("source_branch", pull.branch) == pull.branch
            and labels <= set(pull.labels)
        )

    def show(self, pull):
        return {
            "id": 9000 + pull.number,
            "iid": pull.number,
            "web_url": pull.url,
            "state": "opened" if pull.state == "open" else pull.state,
            "merged_at": "2026-01-01T00:00:00.000Z" if pull.state == "merged" else None,
            "title": pull.title,
            "description": pull.body or None,
            "author": {"username": self.author},
            "labels": pull.labels,
            "sha": pull.sha,
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "source_project_id": 1 + pull.fork,
            "target_project_id": 1,
        }
