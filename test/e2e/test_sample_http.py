"""webhook, web and prometheus against loopback servers. They share their HTTP options."""

import base64
import itertools
import ssl
import subprocess
import threading
import time
from urllib.parse import parse_qsl

import pytest

from support import HttpServer, Reply, wait_for
from support.plugin_process import PLUGINS, ROLLOUT, PluginProcess


@pytest.fixture(scope="module")
def webhook():
    with PluginProcess(PLUGINS / "webhook") as plugin:
        yield plugin


@pytest.fixture(scope="module")
def web():
    with PluginProcess(PLUGINS / "web") as plugin:
        yield plugin


@pytest.fixture(scope="module")
def prometheus():
    with PluginProcess(PLUGINS / "prometheus") as plugin:
        yield plugin


@pytest.fixture
def silent_url(http_server):
    done = threading.Event()
    yield http_server.route("/silent", lambda _: done.wait() and Reply())
    done.set()


def error(reply):
    assert reply["phase"] == "ERROR", reply
    return reply["message"]


def fatal(reply):
    assert reply["phase"] == "FATAL", reply
    return reply["message"]


def form(request):
    return dict(parse_qsl(request.body.decode()))


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


# webhook


@pytest.mark.parametrize(
    ("status", "body", "phase", "message"),
    [
        (200, {"message": "smoke tests passed"}, "SUCCESSFUL", "smoke tests passed"),
        (204, "", "SUCCESSFUL", "answered 204"),
        (202, "3 of 5\r\ndone\n", "RUNNING", "3 of 5  done"),
        (409, {"error": "frozen"}, "FAILED", "answered 409: frozen"),
        (403, b"\xff no", "FAILED", "answered 403: ? no"),
        (401, "", "ERROR", "answered 401"),
        (404, "", "ERROR", "answered 404"),
        (429, "", "ERROR", "answered 429"),
        (503, "no " * 5000, "ERROR", "no no ..."),
        (401, "x" * 280 + " token correct-horse-battery", "ERROR", "x token ..."),
    ],
    ids=lambda value: str(value)[:12],
)
def test_webhook_verdicts(webhook, http_server, status, body, phase, message):
    reply = webhook.step({"url": http_server.reply("/hook", status, body)})
    assert reply["phase"] == phase
    assert reply["message"].endswith(message)


def test_webhook_never_passes_on_a_redirect(webhook, http_server):
    url = http_server.reply("/hook", 302, headers={"Location": http_server.reply("/login")})
    assert "answered 302" in error(webhook.step({"url": url}))


def test_webhook_polls_as_it_is_told(webhook, http_server):
    config = {"url": http_server.reply("/hook", 202), "interval": "2s", "waiting": True}
    reply = webhook.step(config)
    assert (reply["requeue_after_ms"], reply["waiting"]) == (2000, True)
    http_server.reply("/hook", 202, headers={"Retry-After": "7"})
    assert webhook.step(config)["requeue_after_ms"] == 7000


@pytest.mark.parametrize("method", ["Run", "Terminate", "Abort"])
def test_webhook_describes_a_rollout(webhook, http_server, method):
    spec = '{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"cart:2"}]}}}}'
    webhook.step(
        {"url": http_server.reply("/hook"), "payload": {"team": 'a"b'}},
        method,
        resource={**ROLLOUT, "json": spec},
        execution_id="e1",
        step_index=1,
        stable_revision="old",
        new_revision="new",
        reason="why",
    )
    [request] = http_server.requests
    assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.json() == {
        "event": method.lower(),
        "executionId": "e1",
        "kind": "Rollout",
        "namespace": "shop",
        "name": "cart",
        "stepIndex": 1,
        "stableRevision": "old",
        "newRevision": "new",
        "images": {"main": "cart:2"},
        "payload": {"team": 'a"b'},
        "reason": "why",
    }


def test_webhook_describes_a_wave(webhook, http_server):
    target = {"application": "a", "cluster": "c", "namespace": "n"}
    webhook.step(
        {"url": http_server.reply("/hook")},
        resource={"kind": "ApplicationSet"},
        wave_index=2,
        targets=[{**target, "new_versions": ["1.1.0"]}],
    )
    body = http_server.requests[0].json()
    assert body["waveIndex"] == 2
    assert body["targets"] == [{**target, "stableVersions": [], "newVersions": ["1.1.0"]}]


@pytest.mark.parametrize("status", [200, 202])
def test_webhook_gives_the_outputs_of_its_answer(webhook, http_server, status):
    outputs = {"ticket": "CHG-7", "n": 3, "ok": True, "a b": "x", "tree": {}, "big": "x" * 17_000}
    config = {"url": http_server.reply("/hook", status, {"message": "hi", "outputs": outputs})}
    reply = webhook.step(config)
    assert reply["outputs"] == {"ticket": "CHG-7", "n": "3", "ok": "true"}
    assert reply["log"] == [
        f"run: {http_server.url} answered {status}: hi",
        'left out the output "a b": its name is not letters, digits, "-" and "_"',
        'left out the output "tree": it is not text, a number or a boolean',
        'left out the output "big": outputs are limited to 16 KiB',
    ]
    assert "outputs" not in webhook.step(config, "Abort")


def test_webhook_passes_whatever_else_outputs_means_to_its_server(webhook, http_server):
    reply = webhook.step({"url": http_server.reply("/hook", body={"outputs": ["a"]})})
    assert (reply["phase"], reply.get("outputs")) == ("SUCCESSFUL", None)


def test_webhook_logs_a_call_that_got_no_answer(webhook, http_server, silent_url):
    reply = webhook.step({"url": silent_url + "?key=secret", "timeoutSeconds": 1}, "Terminate")
    assert reply["log"] == [f"terminate: {http_server.url}: timed out"]


def test_webhook_does_not_try_a_bad_config_again(webhook):
    assert fatal(webhook.step({})) == "config: url: is required"


# web


@pytest.mark.parametrize(
    ("body", "path", "reply"),
    [
        ({"ok": True}, None, {"json": {"ok": True}}),
        ({"pods": [{"rate": 0.5}, {"rate": 1}]}, "{$.pods[*].rate}", {"json": 0.5}),
        ({"state": "up"}, "{.state}", {"json": "up"}),
        ('{"big": 123456789012345678901234567890}', "{.big}", {"json": 1.2345678901234568e29}),
        ("DOWN", "{.ok}", {"text": "DOWN"}),
        ("", None, {"text": ""}),
        ({}, "{.ok}", {"phase": "ERROR", "message": "jsonPath: nothing matches {.ok}"}),
        ("UP\0", None, {"phase": "ERROR", "message": "the response is neither JSON nor text"}),
    ],
)
def test_web_values(web, http_server, body, path, reply):
    assert web.measure({"url": http_server.reply("/m", body=body), "jsonPath": path}) == reply


def test_web_does_not_take_too_much_json_for_text(web, http_server):
    url = http_server.reply("/m", body=[0] * 250_001)
    assert error(web.measure({"url": url})).startswith("the response: ")


def test_web_reports_a_refusal_without_its_url(web, http_server):
    url = http_server.reply("/m", 500, "broken") + "?key=secret"
    assert error(web.measure({"url": url})) == f"{http_server.url} answered 500: broken"


@pytest.mark.parametrize(
    ("options", "content_type", "body"),
    [
        ({"method": "POST", "jsonBody": {"a": 1}}, "application/json", b'{"a":1}'),
        ({"method": "PUT", "body": "a=1"}, "text/plain; charset=utf-8", b"a=1"),
        ({"method": "POST", "headers": [{"key": "content-type", "value": "a/b"}]}, "a/b", b""),
    ],
)
def test_web_bodies(web, http_server, options, content_type, body):
    web.measure({"url": http_server.reply("/m"), **options})
    [request] = http_server.requests
    assert (request.method, request.body) == (options["method"], body)
    assert request.headers.get_all("Content-Type") == [content_type]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": ""}, "config: url: is required"),
        ({"url": "file:///dev/null"}, "not an http:// or https:// URL"),
        ({"jsonpath": "{}"}, "config: jsonpath: no such option"),
        ({"jsonPath": "$.a"}, "config: jsonPath: expected {"),
        ({"method": "DELETE"}, "method: must be GET, POST or PUT"),
        ({"body": "x"}, "a body needs POST or PUT"),
        ({"method": "PUT", "body": "x", "jsonBody": {}}, "both body and jsonBody"),
        ({"timeoutSeconds": -1}, "timeoutSeconds: must be a whole number"),
        ({"insecure": "no"}, "insecure: must be true or false"),
        ({"headers": {"a": "b"}}, "headers: must be a list"),
        ({"headers": [{"value": "b"}]}, "headers[0].key: is required"),
        ({"headers": [{"key": "a", "value": "b\r\nc: d"}]}, "one line of text"),
        ({"authentication": {"sigv4": {"region": "r"}}}, "sigv4: is not supported"),
        ({"authentication": {"basicAuth": {"username": "u"}}}, "needs both username and password"),
        ({"authentication": {"oauth2": {"clientId": "i"}}}, "needs tokenUrl, clientId and"),
    ],
)
def test_a_bad_config_sends_nothing(web, http_server, options, message):
    config = {"url": http_server.reply("/m"), **options}
    assert message in fatal(web.measure(config))
    assert web.call("MetricPlugin/Validate", config_json=config)["problems"]
    assert not http_server.requests


def test_an_argument_can_stand_for_a_number_or_a_flag(web, http_server):
    config = {"url": http_server.reply("/m", body="1"), "timeoutSeconds": "5", "insecure": "false"}
    assert web.measure(config) == {"json": 1}


# The shared options


def test_headers_and_basic_auth(web, http_server):
    login = {"basicAuth": {"username": "u", "password": "p:q"}, "oauth2": {}, "sigv4": {}}
    headers = [{"key": "X-Token", "value": "from a file\n"}]
    web.measure({"url": http_server.reply("/m"), "headers": headers, "authentication": login})
    sent = http_server.requests[0].headers
    assert (sent["X-Token"], sent["Authorization"]) == ("from a file", basic("u:p:q"))


def test_a_redirect_to_another_server_gets_no_headers(web, http_server):
    with HttpServer() as other:
        url = http_server.reply("/m", 307, headers={"Location": other.reply("/m", body="1")})
        assert web.measure({"url": url, "headers": [{"key": "X-Token", "value": "t"}]})["json"] == 1
        assert "X-Token" not in other.requests[0].headers


def oauth2_config(server, issue, secret="s&t"):
    client = {"clientId": "id", "clientSecret": secret, "scopes": ["read", "a/b"]}
    client["tokenUrl"] = server.route("/token", issue)
    return {"url": server.url + "/m", "authentication": {"oauth2": client}}


def test_an_oauth2_token_is_kept_until_it_is_refused(web, http_server):
    numbers, accepted = itertools.count(1), ["Bearer t1"]

    def issue(request):
        assert request.headers["Authorization"] == basic("id:s%26t")
        assert form(request) == {"grant_type": "client_credentials", "scope": "read a/b"}
        return Reply(body={"access_token": f"t{next(numbers)}", "expires_in": 3600})

    config = oauth2_config(http_server, issue)
    http_server.route("/m", lambda r: Reply(200 if r.headers["Authorization"] in accepted else 401))
    assert web.measure(config) == web.measure(config) == {"text": ""}
    accepted[0] = "Bearer t2"
    assert web.measure(config) == {"text": ""}
    assert [r.path for r in http_server.requests] == ["/token", "/m", "/m", "/m", "/token", "/m"]


def test_oauth2_credentials_in_the_form_and_a_wrong_secret(web, http_server):
    def issue(request):
        if form(request).get("client_secret") != "s&t":
            return Reply(401, {"error": "invalid_client"})
        return Reply(body={"access_token": "t", "expires_in": 3600})

    http_server.reply("/m", body="1")
    assert web.measure(oauth2_config(http_server, issue)) == {"json": 1}
    refused = error(web.measure(oauth2_config(http_server, issue, "wrong")))
    assert refused == "authentication: oauth2: the issuer answered 401: invalid_client"


def test_tls(web, tmp_path):
    cert, key = tmp_path / "cert", tmp_path / "key"
    openssl = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*openssl.split(), *names, "-out", cert, "-keyout", key], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)

    with HttpServer(tls=context) as server:
        url = server.reply("/m", body="1")
        assert "certificate" in error(web.measure({"url": url}))
        assert web.measure({"url": url, "insecure": True}) == {"json": 1}
        assert web.measure({"url": url, "caCert": cert.read_text()}) == {"json": 1}


def test_a_slow_server_is_named(web, http_server, silent_url):
    reply = web.measure({"url": silent_url, "timeoutSeconds": 1})
    assert error(reply) == f"{http_server.url}: timed out"


def test_stopping_interrupts_a_request(http_server, silent_url):
    with PluginProcess(PLUGINS / "web") as plugin:
        config = {"url": silent_url, "timeoutSeconds": 600}
        call = plugin.start_call("MetricPlugin/Run", config_json=config, timeout=600)
        wait_for(lambda: http_server.requests)
        plugin.stop()
        assert call.exception()
        assert "unfinished" not in plugin.output()


# prometheus


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("1 + 0.5", {"number": 1.5}),
        ("vector(2) or label_replace(vector(3), 'a', 'b&c', '', '')", {"values": [2, 3]}),
        ("vector(0) / 0", {"values": ["NaN"]}),
        ("vector(-1) / 0", {"values": ["-Infinity"]}),
        ("no_such_series", {}),
    ],
)
def test_prometheus_values(prometheus, sandbox, query, value):
    assert prometheus.measure({"address": sandbox.prometheus + "/", "query": query}) == {
        **(value if "number" in value else {"numbers": value}),
        "result_metadata": {"ResolvedPrometheusQuery": query},
    }


@pytest.mark.parametrize(
    ("query", "message"),
    [("sum(", "answered 400: invalid parameter"), ('"a"', "not a scalar, a vector or a matrix")],
)
def test_prometheus_errors(prometheus, sandbox, query, message):
    assert message in fatal(prometheus.measure({"address": sandbox.prometheus, "query": query}))


def times_in_range(prometheus, sandbox, start, end):
    span = {"start": start, "end": end, "step": "1m"}
    config = {"address": sandbox.prometheus, "query": "vector(time())", "rangeQuery": span}
    return prometheus.measure(config)


@pytest.mark.parametrize(
    "start",
    [
        'date("2026-03-01")',
        "date('2026-03-01 01:00:00') - duration('1h')",
        ' date( "2026-03-01T02:00:00+02:00" )-duration("1h") + duration("60m")\n',
    ],
)
def test_prometheus_range_of_dates(prometheus, sandbox, start):
    reply = times_in_range(prometheus, sandbox, start, 'date("2026-03-01T00:01:00Z")')
    assert reply["numbers"]["values"] == [1772323200, 1772323260]


def test_prometheus_range_until_now(prometheus, sandbox):
    before = time.time()
    reply = times_in_range(prometheus, sandbox, 'now() - duration("2m")', "now()")
    first, _, last = reply["numbers"]["values"]
    assert before - 1 < last < time.time() + 1
    assert last - first == pytest.approx(120)


@pytest.mark.parametrize(
    "start",
    ["yesterday", "now() - 5", 'now() - duration("1x")', 'date("soon")', 'date("', "now()x"],
)
def test_prometheus_bad_range(prometheus, sandbox, start):
    reply = times_in_range(prometheus, sandbox, start, "now()")
    assert fatal(reply).startswith("config: rangeQuery.start: ")


def vector(*series, **more):
    return {"status": "success", "data": {"resultType": "vector", "result": series}, **more}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<html>Sign in</html>", "answered 200: <html>Sign in</html>"),
        (vector({"histogram": [0, {"count": "1"}]}), "native histogram"),
        (vector({"value": [0, "1x"]}), "not a number"),
        (vector({}), "not a number"),
        (vector({"values": [[0, "1"]] * 84_000}), "values; aggregate it in the query"),
        ({"status": "error", "errorType": "bad_data", "error": "too many series"}, "too many"),
    ],
    ids=["html", "histogram", "text", "nothing", "too many", "a limit"],
)
def test_prometheus_odd_answers(prometheus, http_server, body, message):
    http_server.reply("/api/v1/query", body=body)
    assert message in error(prometheus.measure({"address": http_server.url, "query": "up"}))


def test_prometheus_behind_a_proxy_that_allows_only_get(http_server):
    answer = vector({"value": [0, "1"]}, warnings=["partial", "slow"])
    http_server.route("/p/api/v1/query", lambda r: Reply(200 if r.method == "GET" else 405, answer))
    default = {"ARGO_ROLLOUTS_PROMETHEUS_ADDRESS": http_server.url + "/p/?tenant=a"}
    with PluginProcess(PLUGINS / "prometheus", env=default) as plugin:
        reply = plugin.measure({"query": "a+b"})
    assert reply["numbers"] == {"values": [1]}
    assert reply["metadata"] == {"warnings": '"partial", "slow"'}
    assert http_server.requests[-1].query == {"tenant": "a", "query": "a+b"}
