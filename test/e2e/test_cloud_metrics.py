"""The AWS credential chain, CloudWatch and Prometheus' sigv4, with this process as controller."""

import json
import socket
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from support import SLUICE, HttpServer, Reply, examples, wait_for
from support.aws import REGION, USER, Aws, form, project_token, role, session
from support.loopback import loopback_only
from support.plugin_process import PLUGINS, ROLLOUT, PluginProcess


def stat(name, **more):
    metric = {"namespace": "shop", "metricName": name}
    return {"metric": metric, "period": 60, "stat": "Sum", **more}


def queries(*listed):
    return {"metricDataQueries": list(listed)}


ERRORS = queries({"id": "errors", "metricStat": stat("errors")})


@pytest.fixture(scope="module", autouse=True)
def account():
    with loopback_only(), HttpServer() as server:
        made = Aws(server)
        then = datetime.now(timezone.utc) - timedelta(seconds=90)
        data = [
            {"MetricName": name, "Value": value, "Timestamp": then, "Unit": "Count"}
            for name, value in [("errors", 3), ("requests", 200)]
        ]
        made.client("cloudwatch").put_metric_data(Namespace="shop", MetricData=data)
        yield made


@pytest.fixture
def aws(account):
    account.reset()
    return account


def cloudwatch_with(env):
    return PluginProcess(PLUGINS / "cloudwatch", env=env)


@pytest.fixture(scope="module")
def cloudwatch(account):
    with cloudwatch_with(account.environment("keys")) as process:
        yield process


def values(reply):
    assert "phase" not in reply, reply
    return [result["Values"] for result in reply["json"]]


def message(reply, phase="ERROR"):
    assert reply.get("phase") == phase, reply
    return reply["message"]


def test_only_loopback_can_be_reached():
    with open("/proc/thread-self/net/route") as routes:
        assert routes.readlines()[1:] == []
    assert "lo" in dict(socket.if_nameindex()).values()


# The chain


@pytest.mark.parametrize(
    ("source", "call", "arn"),
    [
        ("keys", None, USER),
        ("web identity", "AssumeRoleWithWebIdentity", session("pod")),
        ("container", "container", session("pod", "eks")),
    ],
)
def test_each_source_signs_and_is_asked_once(aws, tmp_path, source, call, arn):
    with cloudwatch_with(aws.environment(source, tmp_path)) as process:
        assert values(process.measure(ERRORS)) == values(process.measure(ERRORS)) == [[3]]
    assert [aws.signer(each, "monitoring") for each in aws.calls("GetMetricData")] == [arn, arn]
    assert call is None or len(aws.calls(call)) == 1


def test_keys_come_first_and_a_bad_source_is_not_passed_over(aws, tmp_path):
    container = aws.environment("container", tmp_path / "a")
    wrong = {**aws.environment("keys"), "AWS_SECRET_ACCESS_KEY": "wrong"}
    with cloudwatch_with(container | wrong) as process:
        assert "403 SignatureDoesNotMatch" in message(process.measure(ERRORS))
    web = aws.environment("web identity", tmp_path / "b")
    project_token(tmp_path / "b", "stale-token")
    with cloudwatch_with(container | web) as process:
        assert message(process.measure(ERRORS)) == (
            f"cannot assume {role('pod')} with the web identity: "
            "STS: answered 400 InvalidIdentityToken: bad token *****"
        )
    assert not aws.calls("container")


def test_keys_are_renewed_early_and_serve_while_that_fails(aws, tmp_path):
    aws.life = 200
    with cloudwatch_with(aws.environment("container", tmp_path)) as process:
        values(process.measure(ERRORS))
        aws.pod_token = "pod-token-2"
        project_token(tmp_path, aws.pod_token)
        values(process.measure(ERRORS))
        aws.pod_token = "pod-token-3"
        values(process.measure(ERRORS))
        values(process.measure(ERRORS))
    asked = [each.headers["Authorization"] for each in aws.calls("container")]
    assert asked == ["pod-token-1", "pod-token-2", "pod-token-2"]
    used = [each.headers["X-Amz-Security-Token"] for each in aws.calls("GetMetricData")]
    assert used[0] != used[1] == used[2] == used[3]


def test_expired_keys_are_not_used(aws, tmp_path):
    aws.life = 3
    with cloudwatch_with(aws.environment("container", tmp_path)) as process:
        values(process.measure(ERRORS))
        aws.pod_token = "pod-token-2"
        refused = wait_for(lambda: message(process.measure(ERRORS)), "the keys to expire")
        assert refused.endswith("the container endpoint: answered 401: bad token *****")
        aws.pod_token, aws.life = "pod-token-1", -1
        assert "check this node's clock" in message(process.measure(ERRORS))


def test_settings_as_people_save_them(aws, tmp_path, http_server):
    env = aws.environment("container", tmp_path)
    (tmp_path / "token").write_bytes(f"\ufeff{aws.pod_token}\r\n".encode())
    env |= {"AWS_DEFAULT_REGION": f"{env.pop('AWS_REGION')}\r\n"}
    with cloudwatch_with(env) as process:
        assert values(process.measure(ERRORS)) == [[3]]
    with cloudwatch_with(env | {"http_proxy": http_server.url}) as process:
        process.measure(ERRORS)
    assert [each.path for each in http_server.requests] == ["/"]  # the token goes past the proxy


@pytest.mark.parametrize(
    ("source", "changes", "words"),
    [
        (None, {}, "Sluice has no AWS identity"),
        ("keys", {"AWS_SECRET_ACCESS_KEY": ""}, "must both be set"),
        ("keys", {"AWS_REGION": ""}, "there is no region: set AWS_REGION"),
        ("keys", {"AWS_REGION": "Ireland"}, "AWS_REGION: must be a region"),
        ("web identity", {"AWS_ROLE_ARN": ""}, "needs a role's ARN in AWS_ROLE_ARN"),
        ("web identity", {"AWS_WEB_IDENTITY_TOKEN_FILE": "/nonexistent"}, "/nonexistent"),
        ("container", {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "/dev/null"}, "hold one token"),
        ("container", {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "/v1"}, "must be an https:// URL"),
    ],
)
def test_a_bad_setting_is_named(aws, tmp_path, source, changes, words):
    with cloudwatch_with(aws.environment(source, tmp_path) | changes) as process:
        assert words in message(process.measure(ERRORS))
    assert not aws.server.requests


def test_an_error_does_not_show_the_session_token(aws, tmp_path):
    aws.answers["GetMetricData"] = lambda request: Reply(
        403, {"__type": "Bad", "message": f"saw {request.headers['X-Amz-Security-Token']}"}
    )
    with cloudwatch_with(aws.environment("container", tmp_path)) as process:
        assert message(process.measure(ERRORS)) == "CloudWatch: answered 403 Bad: saw *****"


# CloudWatch


def test_the_manuals_example(aws, cloudwatch):
    (template,) = examples("metric-providers.md", title="cloudWatch")
    config = yaml.safe_load(template)["spec"]["metrics"][0]["provider"]["cloudWatch"]
    config["metricDataQueries"][0]["expression"] = "total"  # moto does no arithmetic
    reply = cloudwatch.measure(config)
    assert values(reply) == [[200]]
    assert datetime.fromisoformat(reply["json"][0]["Timestamps"][0].replace("Z", "+00:00"))


def test_each_field_is_sent(aws, cloudwatch):
    metric = {"namespace": "a/b", "metricName": 'é"', "dimensions": [{"name": "n", "value": "v"}]}
    config = queries(
        {"id": "a", "expression": "b * 2", "label": "twice", "period": "120", "returnData": True},
        {"id": "b", "metricStat": stat("", metric=metric, unit="Count"), "returnData": "false"},
    )
    cloudwatch.measure(config | {"interval": "1h30m"})
    cloudwatch.measure(ERRORS)
    sent, default = (each.json() for each in aws.calls("GetMetricData"))
    assert abs(sent["EndTime"] - datetime.now().timestamp()) < 60
    assert [each.pop("EndTime") - each.pop("StartTime") for each in (sent, default)] == [5400, 300]
    metric = {"Namespace": "a/b", "MetricName": 'é"', "Dimensions": [{"Name": "n", "Value": "v"}]}
    counted = {"Metric": metric, "Period": 60, "Stat": "Sum", "Unit": "Count"}
    assert sent == {
        "MetricDataQueries": [
            {"Id": "a", "Expression": "b * 2", "Label": "twice", "Period": 120, "ReturnData": True},
            {"Id": "b", "MetricStat": counted, "ReturnData": False},
        ]
    }


def test_no_data_reaches_only_a_condition_that_counts(aws, cloudwatch):
    config = queries(*ERRORS["metricDataQueries"], {"id": "quiet", "metricStat": stat("none")})
    careless = {"successCondition": "all(result[1].Values, {# < 1})"}
    reply = cloudwatch.measure(config, metric_json=careless)
    assert message(reply).startswith("no data")
    assert reply["metadata"] == {"empty": "quiet"}
    for other in ("len(result) > 0", "len(result[0].Values) > 0"):
        condition = {"successCondition": f"{other} && {careless['successCondition']}"}
        assert message(cloudwatch.measure(config, metric_json=condition)).startswith("no data")
    careful = {"successCondition": "len(result[1].Values) == 0"}
    assert values(cloudwatch.measure(config, metric_json=careful)) == [[3], []]


def test_each_empty_series_that_is_read_must_be_counted(aws, cloudwatch):
    config = queries(*({"id": name, "metricStat": stat(name)} for name in ("few", "none")))
    first, second = "len(result[0].Values) == 0", "all(result[1].Values, {# > 100})"
    for careless in (f"{first} && {second}", f"len(result[1].Messages) == 0 && {second}"):
        reply = cloudwatch.measure(config, metric_json={"successCondition": careless})
        assert message(reply).startswith("no data")
    both = {"failureCondition": "len(result[1].Values) == 0", "successCondition": second}
    assert values(cloudwatch.measure(config, metric_json=both)) == [[], []]


def result(**members):
    return {"MetricDataResults": [{"Id": "e", "Values": [1], "StatusCode": "Complete", **members}]}


@pytest.mark.parametrize(
    ("status", "body", "phase", "words"),
    [
        (200, {"MetricDataResults": []}, "ERROR", "no data"),
        (200, result(Values=["NaN"]), "ERROR", "no data: a value of query e is not a number"),
        (200, result(StatusCode="Forbidden"), "ERROR", "query e ended with Forbidden"),
        (200, result() | {"NextToken": "more"}, "ERROR", "does not fit in one answer"),
        (200, {}, "ERROR", "is not CloudWatch's"),
        (200, "<html>", "ERROR", "is not JSON"),
        (500, "", "ERROR", "CloudWatch: answered 500"),
        (400, {"__type": "a#ValidationError", "message": "bad"}, "FATAL", "ValidationError: bad"),
        (400, {"__type": "a#Throttling"}, "RUNNING", "rate limit"),
        (429, "", "RUNNING", "rate limit"),
    ],
)
def test_an_answer_that_is_no_measurement(aws, cloudwatch, status, body, phase, words):
    aws.answers["GetMetricData"] = lambda _: Reply(status, body)
    assert words in message(cloudwatch.measure(ERRORS), phase)


def test_dropped_points_are_reported(aws, cloudwatch):
    notes = [{"Code": "ArithmeticError", "Value": "points were dropped"}]
    answer = result(StatusCode="PartialData", Messages=notes)
    aws.answers["GetMetricData"] = lambda _: Reply(200, answer)
    reply = cloudwatch.measure(ERRORS)
    assert values(reply) == [[1]]
    assert reply["metadata"] == {"messages": "ArithmeticError: points were dropped"}


def test_a_rate_limit_of_sts_is_waited_out(aws, tmp_path):
    throttled = Reply(400, "<Error><Code>Throttling</Code></Error>")
    aws.answers["AssumeRoleWithWebIdentity"] = lambda _: throttled
    with cloudwatch_with(aws.environment("web identity", tmp_path)) as process:
        assert "rate limit" in message(process.measure(ERRORS), "RUNNING")
        aws.answers.clear()
        assert values(process.measure(ERRORS, "Resume")) == [[3]]


SUM = {"id": "a", "expression": "1"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "metricDataQueries: is required"),
        (queries(), "must have 1 to 500 queries"),
        (queries(*[SUM] * 501), "must have 1 to 500 queries"),
        (queries(SUM) | {"interval": "5"}, "interval: "),
        (queries(SUM) | {"region": "eu-west-2"}, "region: "),
        (queries("a"), "[0]: must be an object"),
        (queries({"id": "a"}), "[0]: needs either expression or metricStat"),
        (queries(SUM | {"id": "Rate"}), "[0].id: must be letters"),
        (queries(SUM, SUM), "[1].id: is that of an earlier query"),
        (queries(SUM | {"returnData": False}), "nothing to judge"),
        (queries({"id": "a", "metricStat": stat("e", period="1m")}), "period: must be a whole"),
        (queries({"id": "a", "metricStat": stat("")}), "metric.metricName: is required"),
    ],
)
def test_a_bad_query_sends_nothing(aws, cloudwatch, config, words):
    assert words in message(cloudwatch.measure(config), "FATAL")
    assert cloudwatch.call("MetricPlugin/Validate", config_json=config)["problems"]
    assert not aws.server.requests


def test_lint_knows_the_fields():
    def lint(provider):
        spec = {"args": [{"name": "x"}], "metrics": [{"name": "m", "provider": provider}]}
        head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate"}
        text = json.dumps(head | {"metadata": {"name": "t"}, "spec": spec})
        argv = [SLUICE, "lint", "--strict", "-"]
        return subprocess.run(argv, input=text, capture_output=True, text=True, check=False)

    later = {"id": "{{args.x}}", "metricStat": stat("{{args.x}}", period="{{args.x}}")}
    assert lint({"cloudWatch": queries(later)}).returncode == 0
    assert "[0].metricstat" in lint({"cloudWatch": queries(SUM | {"metricstat": {}})}).stdout
    assert lint({"prometheus": signed("{{args.x}}", roleArn="{{args.x}}")}).returncode == 0
    assert "sigv4.profile" in lint({"prometheus": signed("{{args.x}}", profile="p")}).stdout


# Prometheus


def signed(address, **sigv4):
    authentication = {"sigv4": {"region": REGION, **sigv4}}
    return {"address": address, "query": 'up{a=~"b c|é"}', "authentication": authentication}


@pytest.fixture(scope="module")
def workspace(account):
    """The URL of a workspace, and a plugin whose operator has listed it."""
    url = f"{account.server.url}/workspaces/ws-1"
    env = account.environment("keys") | {"SLUICE_SIGV4_ADDRESSES": f"127, {url}/"}
    with PluginProcess(PLUGINS / "prometheus", env=env) as process:
        yield url, process


def test_a_query_is_signed_as_the_role_and_the_namespace(aws, workspace):
    url, prometheus = workspace
    one = {"status": "success", "data": {"resultType": "scalar", "result": [0, "1"]}}
    aws.server.reply("/workspaces/ws-1/api/v1/query", body=one)
    headers = {"headers": [{"key": "X-Scope", "value": "a  b"}]}
    assert prometheus.measure(signed(url) | headers)["number"] == 1
    for name in ("shop", "shop", "bank"):
        resource = ROLLOUT | {"namespace": name}
        prometheus.measure(signed(url, roleArn=role("deploy")), resource=resource)

    asked = [each for each in aws.server.requests if each.path != "/"]
    assert form(asked[0]) == {"query": 'up{a=~"b c|é"}'}
    shop, bank = session("deploy", "sluice@shop"), session("deploy", "sluice@bank")
    assert [aws.signer(each, "aps") for each in asked] == [USER, shop, shop, bank]
    assert len(aws.calls("AssumeRole")) == 2

    prometheus.measure(signed(url, roleArn=role("pod"), region="us-east-2"))
    assert aws.signer(aws.calls("AssumeRole")[-1], "sts", REGION) == USER
    assert aws.signer(aws.server.requests[-1], "aps", "us-east-2") == session("pod", "sluice@")


def test_a_signed_query_is_sent_once(aws, workspace, http_server):
    url, prometheus = workspace
    for status, phase in [(403, "ERROR"), (307, "ERROR"), (429, "RUNNING")]:
        aws.reset()
        aws.server.reply("/workspaces/ws-1/api/v1/query", status, "", {"Location": http_server.url})
        assert prometheus.measure(signed(url))["phase"] == phase
        assert (len(aws.server.requests), http_server.requests) == (1, [])


def test_only_what_the_operator_has_listed_is_signed(aws, workspace, http_server):
    url, prometheus = workspace
    login = {"sigv4": {"region": REGION}, "basicAuth": {"username": "u", "password": "p"}}
    for config, words in [
        (signed(f"{http_server.url}/workspaces/ws-1"), "an operator can list others"),
        (signed(f"{url}0"), "an operator can list others"),
        (signed(f"{url}/../ws-2"), "only a host and a plain path"),
        (signed(f"{url}/api/v1/remote_write#"), "only a host and a plain path"),
        (signed(url) | {"insecure": True}, "insecure: cannot go with sigv4"),
        (signed(url) | {"headers": [{"key": "host", "value": "a"}]}, "host cannot be set"),
        (signed(url) | {"authentication": login}, "sigv4 beside another method"),
        (signed(url, region="eu-west-1:sts"), "region: must be a region"),
        (signed(url, roleArn="deploy"), "roleArn: must be a role's ARN"),
    ]:
        assert words in message(prometheus.measure(config), "FATAL")
        assert prometheus.call("MetricPlugin/Validate", config_json=config)["problems"]
    assert aws.server.requests == http_server.requests == []
