"""What webhook, web and prometheus answer to Validate, which sends no request."""

import pytest

from support.plugin_process import PLUGINS, PluginProcess

URL = "http://127.0.0.1:1"
LATER = "{{args.later}}"
# Every field that Argo Rollouts has for these providers, as a Go client writes the unused ones.
OAUTH2 = {"tokenUrl": URL, "clientId": "i", "clientSecret": "s", "scopes": ["read"]}
SHARED = {"headers": [{"key": "a", "value": ""}], "insecure": True}
WEB = {"url": URL, "method": "POST", "jsonPath": "{$.a}", "timeoutSeconds": 5, **SHARED}
RANGE = {"start": 'now() - duration("1h")', "end": "now()", "step": "1m"}
PROMETHEUS = {"address": URL, "query": "up", "timeout": 5, "rangeQuery": RANGE, **SHARED}
BASIC = {"basicAuth": {"username": "u", "password": "p"}, "oauth2": {}, "sigv4": {}}


@pytest.fixture(scope="module")
def problems():
    with (
        PluginProcess(PLUGINS / "webhook") as webhook,
        PluginProcess(PLUGINS / "web") as web,
        PluginProcess(PLUGINS / "prometheus") as prometheus,
    ):
        plugins = {"webhook": webhook, "web": web, "prometheus": prometheus}

        def ask(name, config):
            method = ("StepPlugin" if name == "webhook" else "MetricPlugin") + "/Validate"
            reply = plugins[name].call(method, config_json=config, pending=list(pending(config)))
            found = reply.get("problems", [])
            for problem in found:
                assert ("unknown_key" in problem) == problem["message"].startswith("no such option")
            return [f"{p.get('field', '')}: {p['message']}" for p in found]

        yield ask


def pending(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from pending(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from pending(item, f"{path}[{index}]")
    elif LATER in str(value):
        yield path


def each_value_pending(value):
    """Yields the value with each one of its parts, at any depth, as a placeholder."""
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in (LATER, *each_value_pending(value[key])):
                changed = value.copy()
                changed[key] = part
                yield changed


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("web", {**WEB, "body": "a=1", "authentication": BASIC}),
        ("web", {**WEB, "jsonBody": {"any": [1]}, "authentication": {"oauth2": OAUTH2}}),
        ("prometheus", {**PROMETHEUS, "authentication": BASIC}),
        ("prometheus", {**PROMETHEUS, "authentication": {"oauth2": OAUTH2}}),
        ("webhook", {"url": URL, "payload": {"any": 1}, "interval": "1s", "waiting": True}),
    ],
)
def test_a_good_config_is_valid_whichever_value_is_pending(problems, name, config):
    for variant in (config, *each_value_pending(config)):
        assert problems(name, variant) == [], variant


@pytest.mark.parametrize(
    "options",
    [
        {"body": LATER},
        {"authentication": {"basicAuth": {"username": LATER, "password": LATER}, "oauth2": OAUTH2}},
    ],
)
def test_a_pending_value_may_turn_out_empty(problems, options):
    assert problems("web", {"url": URL, **options}) == []


@pytest.mark.parametrize(
    ("name", "config", "found"),
    [
        ("webhook", "", ["url: is required"]),
        ("webhook", "[]", [": must be an object"]),
        ("webhook", {"ulr": URL}, ["ulr: no such option (did you mean url?)", "url: is required"]),
        ("webhook", {"url": "checks/smoke"}, ["url: is not an http:// or https:// URL"]),
        (
            "webhook",
            {"url": LATER, "timeout": LATER, "interval": 5, "waiting": "true"},
            [
                "timeout: no such option (did you mean timeoutSeconds?)",
                "interval: must be a duration such as 30s",
                "waiting: must be true or false",
            ],
        ),
        (
            "webhook",
            {"url": URL, "headers": [{"key": "a:", "vaule": LATER}, "b"]},
            [
                "headers[0].vaule: no such option (did you mean value?)",
                "headers[0].key: is not the name of a header",
                "headers[1]: must be an object",
            ],
        ),
        (
            "web",
            {"url": URL, "authentication": {"oauth2": {**OAUTH2, "scopes": [1], "clientID": 1}}},
            [
                "authentication.oauth2.clientID: no such option (did you mean clientId?)",
                "authentication.oauth2.scopes[0]: must be text",
            ],
        ),
        ("web", {"url": LATER, "jsonBody": {"a": LATER}}, ["method: a body needs POST or PUT"]),
        (
            "prometheus",
            {"adress": URL, "qeury": "up"},
            [
                "adress: no such option (did you mean address?)",
                "qeury: no such option (did you mean query?)",
                "address: is required",
                "query: is required",
            ],
        ),
        (
            "prometheus",
            {**PROMETHEUS, "rangeQuery": {"start": LATER, "end": 5, "setp": "1m"}},
            [
                "rangeQuery.setp: no such option (did you mean step?)",
                "rangeQuery.end: must be text",
                "rangeQuery.step: is required",
            ],
        ),
    ],
)
def test_every_problem_names_its_field(problems, name, config, found):
    assert problems(name, config) == found
