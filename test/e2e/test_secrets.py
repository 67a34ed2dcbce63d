"""No status, event or log line shows a secret, and no text can steer a terminal."""

import json
import re
from base64 import b64encode

import pytest

from sluice_sandbox import free_port
from support import Reply, wait_for
from support.applications import NO_RETRY, Manifests, application, conditions
from support.waves import ChartInGit, application_set, listed, step

pytestmark = pytest.mark.apply_role

# Every secret here holds one of these, or is encoded so.
SHOWN = re.compile(r"LEAK\w*|TEVBS|dTpMRUFL|4\.?2424242")
ESCAPES = "\x1b[2J\x9b31m\u202e"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
CHART = "{apiVersion: v2, name: c, version: 1.0.0}"


def secret(name, data, kind=None):
    labels = {"argocd.argoproj.io/secret-type": kind} if kind else {}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def errors_of(kube, name):
    def errors(app):
        state = app["status"].get("operationState", {})
        failure = state["message"] if state.get("phase") in ("Failed", "Error") else ""
        return " ".join(conditions(app).values()) + failure

    return errors(kube.wait_for("Application", name, errors))


def shown(kube, controller):
    """Returns the secrets that can be seen, by where."""
    places = {"log": controller.log(), "events": [each["message"] for each in kube.events()]}
    for kind in ("Application", "AnalysisRun"):
        places |= {each["metadata"]["name"]: each.get("status") for each in kube.list(kind)}
    found = {place: set(SHOWN.findall(json.dumps(text))) for place, text in places.items()}
    return {place: secrets for place, secrets in found.items() if secrets}


def echo(request):
    return Reply(403, f"denied {request.path} {request.headers['Authorization']}")


def test_an_error_about_a_secret_manifest_does_not_quote_it(kube, controller, tmp_path):
    long = "LEAK" * 500
    cases = {
        "list": ("data: [LEAK]", "data: must be a mapping"),
        "text": ("data: LEAK", "data: must be a mapping"),
        "base64": ("data: {p: LEAK not base64!}", "base64"),
        "helm-alias": ("stringData:\n  p: *LEAK", "begins with * in quotes"),
        "helm-tag": ("stringData:\n  p: !!int LEAK", "cannot decode *****"),
        "helm-map": (f'stringData:\n  p: {{{{ "{{{{{long[:900]}}}}}" }}}}', "invalid map key"),
        "helm-null": ("stringData:\n  null: LEAK", "unsupported map key"),
        "kustomize-alias": ("stringData:\n  p: *LEAK", "begins with * in quotes"),
    }
    files = {"kustomize-alias/kustomization.yaml": "resources: [templates/a.yaml]"}
    for name, (body, _) in cases.items():
        files[f"{name}/{'templates/' * ('-' in name)}a.yaml"] = SECRET + body
        if name.startswith("helm"):
            files[f"{name}/Chart.yaml"] = CHART
    origin = Manifests(tmp_path)
    origin.publish(files=files)
    for name in cases:
        policy = NO_RETRY
        kube.apply(application(name, kube.namespace, origin.source(name), syncPolicy=policy))
    controller.start("--controllers=application", "--log-level=debug")

    errors = {name: errors_of(kube, name) for name in cases}
    assert shown(kube, controller) == {}
    for name, (_, cause) in cases.items():
        assert cause in errors[name]


def test_string_data_that_is_no_mapping_is_an_error_and_not_an_empty_secret(
    kube, controller, tmp_path
):
    origin = Manifests(tmp_path)
    origin.publish(files={"a.yaml": SECRET + "stringData: p=LEAK"})
    kube.apply(application("web", kube.namespace, origin.source()))
    controller.start("--controllers=application")
    assert "stringData: must be a mapping" in errors_of(kube, "web")
    assert shown(kube, controller) == {}


def test_an_error_about_a_cluster_or_repository_shows_no_credential(
    kube, controller, http_server, tmp_path
):
    url = http_server.route("*", echo)
    bad_proxy = "http://u:LEAK/1@127.0.0.1:x"
    clusters = {
        "password": (f"https://u:LEAK@127.0.0.1:{free_port()}", {}),
        "token": (url, {"bearerToken": "LEAK" * 100}),
        "basic": (url, {"username": "u", "password": "LEAK"}),
        "login": (url.replace("://", "://u:LEAK@"), {}),
        "proxy": (url, {"proxyUrl": bad_proxy}),
    }
    repositories = {
        "git-proxy": {"proxy": bad_proxy},
        "git-token": {"bearerToken": "LEAK" * 300},
    }
    origin = Manifests(tmp_path)
    origin.publish()
    for name, (server, config) in clusters.items():
        data = {"name": name, "server": server, "config": json.dumps(config)}
        kube.apply(secret(name, data, "cluster"))
        kube.apply(application(name, kube.namespace, origin.source(), cluster=name))
    for name, data in repositories.items():
        kube.apply(secret(name, {"url": f"{url}/{name}.git", **data}, "repository"))
        kube.apply(application(name, kube.namespace, {"repoURL": f"{url}/{name}.git", "path": "."}))
    controller.start("--controllers=application", "--log-level=debug")

    errors = {name: errors_of(kube, name) for name in (*clusters, *repositories)}
    assert shown(kube, controller) == {}
    assert "cannot reach the API server https://127.0.0.1:" in errors["password"]
    assert "Bearer *****" in errors["token"]
    assert "Basic *****" in errors["login"]


def test_a_cluster_that_is_named_by_its_server_shows_no_password(kube, controller, tmp_path):
    origin = Manifests(tmp_path)
    origin.publish()
    logins = {"slash": "https://u:LEAK/1", "space": "https://u:1 LEAK", "bare": "u:LEAK"}
    for name, login in logins.items():
        server = f"{login}@127.0.0.1:{free_port()}"
        kube.apply(secret(name, {"server": server, "config": "{}"}, "cluster"))
        kube.apply(application(name, kube.namespace, origin.source(), cluster=server))
        kube.apply(application(f"no-{name}", kube.namespace, origin.source(), cluster=f"{server}0"))
    controller.start("--controllers=application", "--log-level=debug")

    # A status also holds a copy of its own spec's destination, so only its errors are checked.
    for name in (*logins, *(f"no-{name}" for name in logins)):
        assert "u:*****@127.0.0.1" in errors_of(kube, name)
        assert not SHOWN.search(errors_of(kube, name))
    assert not {"log", "events"} & shown(kube, controller).keys()


def test_a_measurement_shows_no_secret_number_host_or_token(kube, controller, http_server):
    url = http_server.route("*", echo)
    number = "42" * 12
    http_server.reply("/number", body=number)
    http_server.reply("/token", body={"access_token": "LEAK-issued"})
    values = {"number": number, "password": "LEAK", "url": f"{url}/hook/LEAK"}
    kube.apply(secret("values", values))
    oauth2 = {"tokenUrl": f"{url}/token", "clientId": "a", "clientSecret": "{{args.password}}"}
    basic = {"username": "u", "password": "{{args.password}}"}
    providers = {
        "number": {"url": f"{url}/number"},
        "url": {"url": "{{args.url}}"},
        "oauth2": {"url": url, "authentication": {"oauth2": oauth2}},
        "basic": {"url": url, "authentication": {"basicAuth": basic}},
    }
    args = [
        {"name": k, "valueFrom": {"secretKeyRef": {"name": "values", "key": k}}} for k in values
    ]
    for name, web in providers.items():
        metric = {"name": "m", "consecutiveErrorLimit": 0, "successCondition": "result < 1"}
        spec = {"args": args, "metrics": [{**metric, "provider": {"web": web}}]}
        run = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun", "spec": spec}
        kube.apply({**run, "metadata": {"name": name}})
    controller.start("--controllers=analysis")

    statuses = {
        name: kube.wait_for("AnalysisRun", name, phase="Failed" if name == "number" else "Error")
        for name in providers
    }
    assert shown(kube, controller) == {}
    assert "127.0.0.1" not in json.dumps(statuses["url"]["status"])
    assert "answered 403" in statuses["url"]["status"]["message"]
    login = b64encode(b"u:LEAK").decode()
    assert f"Basic {login}" in [each.headers["Authorization"] for each in http_server.requests]


def test_a_failed_notification_does_not_name_the_host_of_its_url(kube, controller, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    kube.apply(secret("hook", {"url": f"http://{address}/LEAK"}))
    receiver = {"name": "chat", "url": {"secretKeyRef": {"name": "hook", "key": "url"}}}
    here = {"name": "in-cluster", "namespace": kube.namespace}
    source = ChartInGit(tmp_path / "ops").source()
    kube.apply(application_set(listed(test="a"), source, here, [step("a")]))
    controller.start("--controllers=appset", config={"notifications": [receiver]})

    failures = wait_for(lambda: [e for e in kube.events() if e["reason"] == "NotificationFailed"])
    assert "chat was not told" in failures[0]["message"]
    assert address not in failures[0]["message"] + controller.log()


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_control_characters_are_escaped_in_the_log_and_on_the_terminal(
    kube, controller, sluice, tmp_path, log_format
):
    origin = Manifests(tmp_path)
    manifest = {"apiVersion": "v1", "metadata": {"name": ESCAPES}}
    origin.publish(manifest)
    kube.apply(application("web", kube.namespace, origin.source()))
    controller.start("--controllers=application", f"--log-format={log_format}")
    assert ESCAPES in errors_of(kube, "web")
    wait_for(lambda: "has no kind" in controller.log())

    rollout = {**manifest, "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    as_json = sluice("status", "app/web", "-o", "json", check=False).stdout
    outputs = [
        controller.log(),
        as_json,
        sluice("status", "app/web", check=False).stdout,
        sluice("lint", "-", input=json.dumps(rollout), check=False).stdout,
        sluice(ESCAPES, check=False).stderr,
    ]
    for output in outputs:
        assert not set(output) & set("\x1b\x9b\u202e")
        assert r"\u009b31m\u202e" in output
    assert ESCAPES in json.loads(as_json)["message"]
