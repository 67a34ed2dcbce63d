"""The providers of hosted metrics as plugins. Graphite is real; the other servers are imitated."""

import json
import time
from contextlib import ExitStack

import pytest

from support.graphite import graphite as real_graphite
from support.hosted_apis import imitate
from support.plugin_commands import plugin as plugin_command
from support.plugin_process import PLUGINS, PluginProcess
from support.prying import needs_landlock

KEYS = {
    "datadog": {"api-key": "the-api-key\n", "app-key": "the-app-key"},
    "newrelic": {"personal-api-key": "the-key", "account-id": "42"},
    "influxdb": {"authToken": "the-token", "org": "a b"},
}
ADDRESS = {"datadog": "address", "newrelic": "base-url-nerdgraph", "influxdb": "address"}
ALL = [*KEYS, "graphite"]


@pytest.fixture(scope="module")
def plugins():
    with ExitStack() as stack:
        yield {name: stack.enter_context(PluginProcess(PLUGINS / name)) for name in ALL}


@pytest.fixture
def ask(plugins, http_server):
    """Measures against a server that gives that answer."""

    def measure(name, body, config=None, status=200, headers=None, condition="", **fields):
        http_server.route("*", imitate(name, body, status, headers))
        where = {"address": http_server.url}
        if name in KEYS:
            where = {"credentials": {**KEYS[name], ADDRESS[name]: http_server.url + "/"}}
        config = {"query": "target=q", **where, **(config or {})}
        return plugins[name].measure(config, metric_json={"successCondition": condition}, **fields)

    return measure


def outcome(reply):
    """The value, or the words of an error."""
    if "phase" in reply:
        assert reply["phase"] == "ERROR", reply
        return reply["message"]
    if "numbers" in reply:
        return reply["numbers"]["values"]
    return reply.get("number", reply.get("json"))


def check(reply, wanted):
    got = outcome(reply)
    assert wanted in got if isinstance(wanted, str) else got == wanted


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (403, {"errors": ["Forbidden"]}, "answered 403"),
        (502, "bad gateway", "answered 502: bad gateway"),
        (200, "<html>Sign in</html>", "is not"),
        (200, {}, "is not"),
    ],
)
def test_an_answer_that_is_no_result_is_an_error(ask, name, status, body, words):
    check(ask(name, body, status=status, condition="default(result, 0) < len([])"), words)


@pytest.mark.parametrize("name", ALL)
def test_a_rate_limit_keeps_the_measurement_running(ask, name):
    reply = ask(name, "", status=429, headers={"Retry-After": 17})
    assert (reply["phase"], reply["resume_after_ms"]) == ("RUNNING", 17000)
    again = ask(name, "", status=429, method="Resume", metadata=reply["metadata"])
    assert (again["resume_after_ms"], again["metadata"]) == (
        10000,
        {"sluice.dev/rate-limited": "2"},
    )


def test_the_servers_own_signs_of_a_rate_limit(ask):
    reply = ask("datadog", "", status=429, headers={"X-RateLimit-Reset": 99999})
    assert reply["resume_after_ms"] == 3600 * 1000
    errors = [{"message": "slow down", "extensions": {"errorClass": "TOO_MANY_REQUESTS"}}]
    assert ask("newrelic", {"errors": errors})["phase"] == "RUNNING"


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("datadog", {"app-key": " "}, 'Secret a/b has no key "app-key"'),
        ("datadog", {"address": "datadoghq.eu"}, 'key "address" must be an http://'),
        ("datadog", {"api-key": "a\r\nX-Other: b"}, "one line of text"),
        ("newrelic", {"account-id": "acme"}, 'key "account-id" must be a number'),
        ("newrelic", {"region": "mars"}, 'key "region" must be us, eu'),
        ("influxdb", {"address": ""}, 'has no key "address"'),
    ],
)
def test_a_bad_secret_is_named(ask, http_server, name, change, words):
    values = {**KEYS[name], ADDRESS[name]: http_server.url, **change}
    check(ask(name, "", {"credentials": values, "credentialsFrom": "Secret a/b"}), words)
    assert not http_server.requests


@pytest.mark.parametrize(
    ("name", "config", "words"),
    [
        ("datadog", {"query": ""}, "either query or queries"),
        ("datadog", {"queries": {"a": "q"}, "apiVersion": "v2"}, "either query or queries"),
        ("datadog", {"query": "", "queries": {"a": "q"}}, "queries: needs apiVersion: v2"),
        ("datadog", {"formula": "a", "apiVersion": "v2"}, "formula: needs queries"),
        ("datadog", {"query": "", "queries": {"a": "q", "b": "q"}, "apiVersion": "v2"}, "formula"),
        ("datadog", {"aggregator": "sum"}, "aggregator: needs apiVersion: v2"),
        ("datadog", {"aggregator": "p99", "apiVersion": "v2"}, "aggregator: must be avg"),
        ("datadog", {"apiVersion": "v3"}, "apiVersion: must be v1 or v2"),
        ("datadog", {"secretRef": {"namespaced": True}}, "secretRef.name: is required"),
        ("newrelic", {"timeout": -1}, "timeout: must be a whole number"),
        ("graphite", {"query": "cart.errors"}, "query: must have a target"),
        ("influxdb", {"profil": "x"}, "profil"),
    ],
)
def test_a_bad_config_is_fatal(ask, name, config, words):
    reply = ask(name, "", config)
    assert reply["phase"] == "FATAL"
    assert words in reply["message"]


# Datadog


def series(*lists):
    return {"status": "ok", "series": [{"pointlist": [[1, v] for v in each]} for each in lists]}


def scalars(values, **groups):
    tags = [{"type": "group", "name": k, "values": [[t] for t in v]} for k, v in groups.items()]
    return {"data": {"attributes": {"columns": [*tags, {"type": "number", "values": values}]}}}


@pytest.mark.parametrize(
    ("version", "body", "condition", "wanted"),
    [
        ("v1", series([1, 0.25], [9]), "", 0.25),
        ("v1", series([3, None]), "", 3),
        ("v1", series([None]), "result != 1", "no data"),
        ("v1", series(), "default(result, 0) < 1", None),
        (
            "v1",
            {"status": "error", "error": "bad {", "series": []},
            "isNil(result)",
            "query: bad {",
        ),
        ("v1", {"status": "timeout", "series": []}, "isNil(result)", "it gives no reason"),
        ("v1", series([None], [99]), "default(result, 0) < 5", "the first of 2 series is empty"),
        ("v1", series(), "nil==result", None),
        ("v1", series(), "result != '??' && default(1, 2) == 1", "no data"),
        ("v2", scalars([0.5]), "", 0.5),
        ("v2", scalars([None]), "", "no data"),
        ("v2", scalars([]), "(result ?? 0) < 1", None),
        ("v2", scalars([7], host=["a"]), "", [7]),
        ("v2", scalars(["7"]), "", "not a number"),
        ("v2", {**scalars([]), "errors": "no such metric"}, "isNil(result)", "no such metric"),
    ],
)
def test_datadog_results(ask, version, body, condition, wanted):
    check(ask("datadog", body, {"apiVersion": version}, condition=condition), wanted)


def test_datadog_names_its_groups(ask):
    body = scalars([0.1, None, 2], env=["a", "b", "c"], path=["/x", "/y", "/z"])
    groups = json.loads(ask("datadog", body, {"apiVersion": "v2"})["metadata"]["groups"])
    assert groups == [{"name": "a,/x", "value": 0.1}, {"name": "c,/z", "value": 2}]

    many = list(range(300, 0, -1))
    reply = ask("datadog", scalars(many, pod=map(str, many)), {"apiVersion": "v2"})
    assert outcome(reply) == many
    shown = [int(each["name"]) for each in json.loads(reply["metadata"]["groups"])]
    assert shown == [*range(1, 51), *range(251, 301)]
    assert reply["metadata"]["groups_truncated"] == "true"


def test_datadog_requests(ask, http_server):
    ask("datadog", series([1]), {"query": "sum:a{b:c} & d", "interval": "1m"})
    queries = {"query": "", "queries": {"a": "x"}, "formula": "a * 2", "aggregator": "sum"}
    ask("datadog", scalars([1]), {"apiVersion": "v2", **queries})
    first, second = http_server.requests
    assert (first.method, first.path) == ("GET", "/api/v1/query")
    assert first.query["query"] == "sum:a{b:c} & d"
    assert int(first.query["from"]) + 60 == int(first.query["to"]) <= time.time()
    assert (second.method, second.path) == ("POST", "/api/v2/query/scalar")
    sent = second.json()["data"]["attributes"]
    assert sent.pop("to") - sent.pop("from") == 300_000
    assert sent == {
        "queries": [{"aggregator": "sum", "data_source": "metrics", "name": "a", "query": "x"}],
        "formulas": [{"formula": "a * 2"}],
    }
    for each in (first, second):
        assert each.headers["DD-API-KEY"] == "the-api-key"
        assert each.headers["DD-APPLICATION-KEY"] == "the-app-key"


def test_datadogs_variables_go_only_to_their_own_address(http_server):
    http_server.reply("*", 200, series([1]))
    env = {"DD_API_KEY": "from-env", "DD_APP_KEY": "b", "DD_ADDRESS": http_server.url + "/env"}
    secret = {**KEYS["datadog"], "address": http_server.url + "/secret"}
    found = {"query": "q", "credentials": secret, "credentialsFrom": "Secret a/b"}
    with PluginProcess(PLUGINS / "datadog", env=env) as plugin:
        plugin.measure(found)
        plugin.measure({**found, "secretRef": {"name": "b"}})
    assert [(each.path, each.headers["DD-API-KEY"]) for each in http_server.requests] == [
        ("/env/api/v1/query", "from-env"),
        ("/secret/api/v1/query", "the-api-key"),
    ]


@needs_landlock
def test_isolation_on_the_command_line_keeps_datadogs_variables(http_server):
    http_server.reply("*", 200, series([1]))
    env = {"DD_API_KEY": "from-env", "DD_APP_KEY": "b", "DD_ADDRESS": http_server.url}
    done = plugin_command("run", "datadog", "--isolate", "--config", "{query: q}", env=env)
    assert done.returncode == 0, done.stderr
    assert [each.headers["DD-API-KEY"] for each in http_server.requests] == ["from-env"]


def test_datadogs_keys_are_hidden_where_the_server_quotes_them(ask):
    assert outcome(ask("datadog", "the-api-key, the-app-key?", status=403)).endswith(
        "*****, *****?"
    )


# New Relic


def rows(*results):
    return {"data": {"actor": {"account": {"nrql": {"results": results}}}}}


@pytest.mark.parametrize(
    ("body", "condition", "wanted"),
    [
        (rows({"rate": 99.5, "other": None}), "", {"rate": 99.5, "other": None}),
        (rows({"rate": 0.1 + 0.2}), "", {"rate": 0.1 + 0.2}),
        (rows({"a": 1}, {"a": 2}), "", [{"a": 1}, {"a": 2}]),
        (rows(), "default(result, 1) > 0", "no data"),
        (rows({"rate": None}), "result.rate != 0", "no data"),
        (rows({"p": {"95": None}}), "result.p['95'] != 0", "no data"),
        (
            rows(*[{"beginTimeSeconds": 1, "facet": "a", "n": None}] * 2),
            "len(result) > 1",
            "no data",
        ),
        (rows({"n": None}, {"n": None}), "all(result, isNil(#.n))", [{"n": None}] * 2),
        (rows({"rate": None}), "result.rate == nil", {"rate": None}),
        ({**rows({"a": 1}), "errors": [{"message": "NRQL Syntax Error"}]}, "", "NRQL Syntax Error"),
    ],
)
def test_new_relic_results(ask, body, condition, wanted):
    check(ask("newrelic", body, condition=condition), wanted)


def test_new_relic_request(ask, http_server):
    query = 'SELECT 1 WHERE a = "} b"'
    reply = ask("newrelic", rows({"a": 1}), {"query": query, "timeout": 9})
    assert reply["result_metadata"] == {"ResolvedNewRelicQuery": query}
    (request,) = http_server.requests
    assert request.headers["Api-Key"] == "the-key"
    assert request.json()["variables"] == {"accountId": 42, "query": query, "timeout": 9}


# InfluxDB


def table(kind, *values, default=""):
    head = f"#datatype,string,{kind}\r\n#group,false,false\r\n#default,_result,{default}\r\n"
    return head + ",result,_value\r\n" + "".join(f",,{each}\r\n" for each in values) + "\r\n"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (table("double", 0.5, 1e-7) + table("double", 2), [0.5, 1e-7, 2]),
        (table("double", "NaN", "+Inf"), ["NaN", "Infinity"]),
        (table("long", 3, "") + table("boolean", "true"), [3, None, True]),
        (table("string", '"a,""b""\nc"', "", default="d"), ['a,"b"\nc', "d"]),
        (table("double", "NaN") + table("long", 1), "a NaN or an infinity"),
        ("#group,false\n#datatype,double\n#default,\n,_value\n,15.43\n", [15.43]),
        ("\r\n", "no data"),
        (table("double", 1).replace("_value", "mean"), "no row with a _value"),
        (table("double", 1) + "#datatype,string,long\n,error,reference\n,no memory,5", "no memory"),
        (table("double", "x"), '"x" is not a double'),
        (table("double", "1,2"), "a row has 4 columns"),
        (table("string", '"a'), "a quote is not closed"),
        (table("long", *[1] * 100_001), "more than 100000 rows"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_influxdb_results(ask, body, wanted):
    check(ask("influxdb", body), wanted)


def test_influxdb_request(ask, http_server):
    ask("influxdb", table("long", 1), {"query": 'from(bucket: "a")'})
    (request,) = http_server.requests
    assert (request.path, request.query) == ("/api/v2/query", {"org": "a b"})
    assert request.headers["Authorization"] == "Token the-token"
    assert request.json()["query"] == 'from(bucket: "a")'
    assert "datatype" in request.json()["dialect"]["annotations"]


# Graphite


@pytest.fixture(scope="module")
def graphite(tmp_path_factory):
    data = {"cart.a.errors": [1, 2, 3], "cart.b.errors": [10, 20, 30], "cart.quiet": []}
    with real_graphite(tmp_path_factory.mktemp("graphite"), data) as url:
        yield url


@pytest.mark.parametrize(
    ("query", "condition", "wanted"),
    [
        ("target=cart.a.errors", "", [1, 2, 3]),
        (
            "target=scale(\n  sumSeries(cart.{a,b}.errors),\n  0.5\n)&format=png",
            "",
            [5.5, 11, 16.5],
        ),
        ("target=alias(cart.b.errors, '50% #1;%26')&from=-30min", "", [10, 20, 30]),
        ("target=cart.quiet", "all(result, # < 1)", "no data"),
        ("target=cart.quiet", "len(filter(result, # > 5)) == 0", "no data"),
        ("target=cart.quiet", "len(result) == 0", []),
        ("target=cart.quiet&target=cart.a.errors", "len(result) == 0", "the first of 2 series"),
        ("target=cart.none", "len(result) == 0", "no series matches"),
        ("target=nonsense(cart.a.errors)", "", "answered 400"),
    ],
)
def test_graphite_results(plugins, graphite, query, condition, wanted):
    config = {"address": graphite + "/", "query": query}
    check(plugins["graphite"].measure(config, metric_json={"successCondition": condition}), wanted)


def test_graphite_says_when_it_passes_over_series(plugins, graphite):
    reply = plugins["graphite"].measure({"address": graphite, "query": "target=cart.*.errors"})
    assert reply["metadata"] == {"warnings": "only the first of 2 series is judged"}
