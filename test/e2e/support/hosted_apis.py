"""Imitations of the query APIs of Datadog, New Relic and InfluxDB, after their makers' references.

Each refuses a request that its reference does not allow, and gives any other the test's answer.
"""

import re

from .http_server import Reply

AGGREGATORS = {"avg", "min", "max", "sum", "last", "percentile", "mean", "l2norm", "area"}
NRQL_CALL = re.compile(
    r"query \((?P<declared>[^)]*)\) \{ actor \{ account\(id: \$(?P<id>\w+)\) \{ "
    r"nrql\(query: \$(?P<query>\w+), timeout: \$(?P<timeout>\w+)\) \{ results \} \} \} \}"
)


def posts_json(request):
    return request.method == "POST" and request.headers.get_content_type() == "application/json"


def is_series_request(request):
    times = (request.query.get(key, "") for key in ("from", "to"))
    return request.method == "GET" and all(map(str.isdigit, times)) and "query" in request.query


def is_scalar_request(request):
    data = request.json()["data"] if posts_json(request) else {}
    asked = data.get("attributes", {})
    return (
        data.get("type") == "scalar_request"
        and all(isinstance(asked.get(key), int) for key in ("from", "to"))
        and asked.get("queries")
        and all(
            each["aggregator"] in AGGREGATORS and each["data_source"] == "metrics" and each["query"]
            for each in asked["queries"]
        )
        and all(each["formula"] for each in asked.get("formulas", []))
    )


def datadog(request):
    checks = {"/api/v1/query": is_series_request, "/api/v2/query/scalar": is_scalar_request}
    if not (request.headers["DD-API-KEY"] and request.headers["DD-APPLICATION-KEY"]):
        return Reply(403, {"errors": ["Forbidden"]})
    if request.path not in checks:
        return Reply(404, {"errors": ["Not found"]})
    return None if checks[request.path](request) else Reply(400, {"errors": ["Bad Request"]})


def new_relic(request):
    if not request.headers["API-Key"]:
        return Reply(401, {"errors": [{"message": "no API key"}]})
    call = posts_json(request) and NRQL_CALL.fullmatch(request.json()["query"])
    types = {"id": ("Int", int), "query": ("Nrql", str), "timeout": ("Seconds", int)}
    if call and all(
        f"${call[role]}: {name}" in call["declared"]
        and isinstance(request.json()["variables"].get(call[role]), kind)
        for role, (name, kind) in types.items()
    ):
        return None
    return Reply(200, {"errors": [{"message": "not a query of an account's NRQL results"}]})


def influxdb(request):
    if not request.headers.get("Authorization", "").startswith("Token "):
        return Reply(401, {"code": "unauthorized", "message": "unauthorized access"})
    if request.path != "/api/v2/query":
        return Reply(404, {"code": "not found", "message": "path not found"})
    asked = request.json() if posts_json(request) else {}
    dialect = asked.get("dialect", {})
    valid = (
        request.query.keys() & {"org", "orgID"}
        and asked.get("query")
        and asked.get("type", "flux") == "flux"
        and len(dialect.get("delimiter", ",")) == 1
        and set(dialect.get("annotations", [])) <= {"group", "datatype", "default"}
    )
    return None if valid else Reply(400, {"code": "invalid", "message": "bad request"})


REFUSALS = {"datadog": datadog, "newrelic": new_relic, "influxdb": influxdb}


def imitate(name, body, status=200, headers=None):
    """A handler for HttpServer.route(). A provider that has no imitation is refused nothing."""
    refusal = REFUSALS.get(name, lambda _: None)
    return lambda request: refusal(request) or Reply(status, body, headers or {})
