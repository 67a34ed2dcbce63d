"""The providers of hosted metrics under the controller: their Secrets, and their rate limits."""

import json
from pathlib import Path

import yaml

from support import Reply, examples, rollout, secret, wait_for
from support.hosted_apis import imitate
from support.plugin_process import PLUGINS
from support.rollouts import set_image
from test_analysis import ended, start_run
from test_hosted_metrics import rows, scalars, table

ONCE = {"consecutiveErrorLimit": 0}


def datadog(**config):
    return {"provider": {"datadog": {"apiVersion": "v2", "query": "q", **config}}, **ONCE}


def datadog_secret(name, url, key="key-at-home"):
    return secret(name, **{"address": url, "api-key": key, "app-key": "the-app-key"})


def test_the_manuals_metrics_use_the_secrets_at_home(kube, controller, http_server):
    url = http_server.url
    http_server.route("/api/v2/query/scalar", imitate("datadog", scalars([0.001])))
    http_server.route("/graphql", imitate("newrelic", rows({"rate": 99.9})))
    http_server.reply("/render", 200, [{"datapoints": [[None, 1], [4, 2]]}])
    http_server.route("/api/v2/query", imitate("influxdb", table("double", 0.002)))
    relic = {"personal-api-key": "relic-key", "account-id": "7"}
    kube.apply(datadog_secret("datadog", url))
    kube.apply(secret("newrelic", **relic, **{"base-url-nerdgraph": url + "/graphql"}))
    kube.apply(secret("influxdb", address=url, authToken="influx-token", org="acme"))
    names = ("datadog", "newRelic", "graphite", "influxdb")
    blocks = [yaml.safe_load(examples("metric-providers.md", title=name)[0]) for name in names]
    metrics = [*blocks[0]["spec"]["metrics"], *(each[0] for each in blocks[1:])]
    metrics[2]["provider"]["graphite"]["address"] = url
    for number, metric in enumerate(metrics):
        metric["name"] = f"m{number}"
    start_run(kube, "all", *metrics, args=[{"name": "service", "value": "cart"}])
    controller.start()

    status = ended(kube, "all")
    assert status["phase"] == "Successful", status
    values = {each["name"]: each["measurements"] for each in status["metricResults"]}
    assert {name: [each["value"] for each in taken] for name, taken in values.items()} == {
        "m0": ["0.001"],
        "m1": ['{"rate":99.9}'],
        "m2": ["[4]"],
        "m3": ["[0.002]"],
    }


def test_a_metric_chooses_its_secret_and_never_shows_it(kube, controller, http_server):
    team = f"{kube.namespace}-team"
    kube.create_namespace(team)
    http_server.route(
        "*", lambda request: Reply(403, f"no such key {request.headers['DD-API-KEY']}")
    )
    kube.apply(datadog_secret("keys", http_server.url))
    kube.within(team).apply(datadog_secret("keys", http_server.url, "key-of-the-team"))
    kube.apply(secret("git", password="not-for-metrics"))
    controller.start()

    def message(**reference):
        run = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisRun"}
        run["metadata"] = {"generateName": "run-", "namespace": team}
        run["spec"] = {"metrics": [{"name": "m", **datadog(secretRef=reference)}]}
        name = kube.create(run)["metadata"]["name"]
        return kube.wait_for("AnalysisRun", name, namespace=team, phase="Error")["status"][
            "message"
        ]

    assert message(name="keys").endswith("no such key *****")
    assert message(name="keys", namespaced=True).endswith("no such key *****")
    sent = [each.headers["DD-API-KEY"] for each in http_server.requests]
    assert sent == ["key-at-home", "key-of-the-team"]
    assert f"Secret {kube.namespace}/datadog does not exist" in message()
    assert f'Secret {kube.namespace}/git has no key "api-key"' in message(name="git")
    assert "is not the name of a Secret" in message(name=f"../../{team}/secrets/keys")
    assert len(http_server.requests) == 2
    assert "key-at-home" not in controller.log()


def test_an_operators_own_plugin_of_that_name_gets_no_secret(kube, controller, http_server):
    kube.apply(datadog_secret("datadog", http_server.url))
    own = [{"name": "datadog", "location": f"file://{PLUGINS / 'web'}"}]
    controller.start(config={"metricProviderPlugins": json.dumps(own)})
    config = {
        "url": http_server.reply("/own", 200, "1")
    }  # web refuses any key that it does not know
    start_run(kube, "own", {"provider": {"datadog": config}, **ONCE})
    assert ended(kube, "own")["phase"] == "Successful"


def test_a_rate_limit_holds_a_canary_and_fails_nothing(kube, controller, http_server):
    http_server.reply("*", 429, "", {"X-RateLimit-Reset": 1})
    kube.apply(datadog_secret("datadog", http_server.url))
    metric = {"name": "m", "interval": "1m", "successCondition": "result < 1", **datadog()}
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
    kube.apply({**head, "metadata": {"name": "errors"}, "spec": {"metrics": [metric]}})
    background = {"analysis": {"templates": [{"templateName": "errors"}]}}
    controller.start()
    kube.apply(rollout(steps=[{"setWeight": 50}], canary=background))
    kube.wait_for("Rollout", "web", phase="Healthy")
    set_image(kube, "web:2")

    wait_for(lambda: len(http_server.requests) > 2)
    kube.wait_for("Rollout", "web", lambda each: "rate limit" in each["status"]["message"])
    (run,) = kube.list("AnalysisRun")
    assert "rate limit is reached" in run["status"]["message"]
    http_server.reply("*", 200, scalars([0.5]))
    kube.wait_for("Rollout", "web", phase="Healthy")


def test_a_run_that_is_stopped_in_a_rate_limit_says_that_it_measured_nothing(
    kube, controller, http_server
):
    http_server.reply("*", 429, "", {"Retry-After": 600})
    kube.apply(datadog_secret("datadog", http_server.url))
    controller.start()
    start_run(kube, "run", datadog())
    kube.wait_for("AnalysisRun", "run", lambda run: "after 10m" in run["status"]["message"])
    kube.patch("AnalysisRun", "run", {"spec": {"terminate": True}})
    status = ended(kube, "run")
    assert "ended without a measurement" in status["message"]
    assert not {"successful", "count"} & status["metricResults"][0].keys()
    assert len(http_server.requests) == 1


def test_only_datadog_gets_its_variables(kube, controller, http_server):
    url = http_server.reply("*", 200, scalars([1]))
    controller.start(env={"DD_ADDRESS": url, "DD_API_KEY": "from-env", "DD_APP_KEY": "b"})
    start_run(kube, "run", datadog(), {"provider": {"web": {"url": url}}})
    assert ended(kube, "run")["phase"] == "Successful"
    children = Path(f"/proc/{controller.pid}/task/{controller.pid}/children").read_text().split()
    has_key = {
        Path(f"/proc/{pid}/comm").read_text().strip(): b"from-env"
        in Path(f"/proc/{pid}/environ").read_bytes()
        for pid in children
    }
    assert (has_key["datadog"], has_key["web"]) == (True, False)
