"""The last release's commands, flags, JSON members, routes and metrics are all still there.

Nothing is listed here: the release's own program is asked, and then today's.
"""

import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from sluice_sandbox import http_get, run
from support import SLUICE
from support.controller import check_for_sanitizer_report
from support.released import released
from support.upgrade import installed_release
from support.upgrade_states import applications, rollouts, sets

STATES = [
    rollouts.running_plugin_step,
    rollouts.background_analysis_that_passes,
    applications.chart_version_that_a_person_set_back,
    sets.set_at_a_pause_gate,
]
# These are served only once something has gone wrong, which it may under one controller alone.
FAULT_COUNTERS = ("sluice_write_failures_total", "sluice_plugin_restarts_total")


def commands(program):
    return set(re.findall(r"^  ([a-z]+(?: [a-z-]+)*)  ", run(program, "--help"), re.M))


def flags(program, command):
    """Returns each spelling of each flag, with "=" after it if it takes a value."""
    printed = run(program, *command.split(), "--help")
    rows = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( [A-Z][A-Z:=/_]*(?= ))?", printed, re.M)
    return {name + "=" * bool(value) for *names, value in rows for name in names if name}


def strings(program, pattern):
    """Returns the C strings in a program that match."""
    found = re.findall(rb"(?<=\0)(?:%b)(?=\0)" % pattern.encode(), program.read_bytes())
    return {each.decode() for each in found}


def ask(url, method, path, headers=None):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def routes(url, paths):
    """Returns the requests that the server knows, with its answer to each when it is empty."""
    statuses = {(m, path): ask(url, m, path)[0] for m in ("GET", "POST") for path in paths}
    return {(*request, status) for request, status in statuses.items() if status not in (404, 405)}


def members(value, path=""):
    """Returns the path and the type of each member. A node's children count as the node."""
    if isinstance(value, list):
        return {member for item in value for member in members(item, path)}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        found.add(f"{path}.{key}: {type(item).__name__}")
        found |= members(item, path if key == "children" else f"{path}.{key}")
    return found


def metrics(url):
    """Returns each metric's name with its type, and each series' name with each of its labels."""
    text = http_get(f"{url}/metrics").decode()
    found = set(re.findall(r"^# TYPE (\w+) (\w+)$", text, re.M))
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.M):
        found |= {(name, label) for label in re.findall(r'(\w+)="(?:[^"\\]|\\.)*"', labels)}
    return {each for each in found if each[0] not in FAULT_COUNTERS}


@contextmanager
def dashboard(site):
    """Yields its address, whose fragment is the token."""
    command = [site.program, "dashboard", "--port", "0", "--kubeconfig", site.kubeconfig]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        yield process.stdout.readline().split()[-1]
    finally:
        process.terminate()
        check_for_sanitizer_report(process.communicate()[1])


def json_outputs(site, address):
    token = {"X-Sluice-Token": urlsplit(address).fragment.rpartition("=")[2]}
    chart = f"{site.charts('set-back').url}/web"
    objects = ("rollout/plugin", "rollout/watched", "application/set-back", "applicationset/gated")
    queries = ("", *(f"?namespace={site.kube.namespace}&object={each}" for each in objects))
    return {
        "status": [site.sluice("status", "-o", "json")],
        "status NAME": [site.sluice("status", each, "-o", "json") for each in objects],
        "chart list": [site.sluice("chart", "list", "--json")],
        "chart resolve": [site.sluice("chart", "resolve", chart, "^1", "--json", "--plain-http")],
        "log": re.findall(r"^\{.*\}$", site.log_since_start(), re.M),
        "/api/outline": [ask(address, "GET", f"/api/outline{each}", token)[1] for each in queries],
    }


@dataclass
class Interfaces:
    controller_routes: set
    dashboard_routes: set
    json_members: set
    metrics: set


def observe(site):
    paths = strings(site.release.sluice, "/[a-z/]*")
    with dashboard(site) as address:
        outputs = json_outputs(site, address)
        return Interfaces(
            routes(site.controller.url, paths),
            routes(address, paths),
            {
                member
                for name, texts in outputs.items()
                for member in members([json.loads(text) for text in texts], f"{name} ")
            },
            metrics(site.controller.url),
        )


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """The release's Interfaces and today's, over the same objects."""
    with installed_release(tmp_path_factory.mktemp("upgrade"), "--log-format=json") as site:
        site.enter(STATES)
        old = observe(site)
        site.upgrade()
        new = observe(site)
        # A counter appears with its first count.
        for state in STATES:
            site.finish(state)
        new.metrics |= metrics(site.controller.url)
    return old, new


def check_still_there(old, new):
    __tracebackhide__ = True
    assert old, "nothing was found in the release"
    assert not old - new, f"gone or changed: {sorted(old - new)}"


def test_commands():
    check_still_there(commands(released().sluice), commands(SLUICE))


def test_flags():
    release = released().sluice
    old, new = (
        {f"{command} {flag}" for command in commands(release) for flag in flags(program, command)}
        for program in (release, SLUICE)
    )
    check_still_there(old, new)


def test_json_members(observed):
    check_still_there(*(each.json_members for each in observed))


def test_routes_of_the_controller(observed):
    check_still_there(*(each.controller_routes for each in observed))


def test_routes_of_the_dashboard(observed):
    check_still_there(*(each.dashboard_routes for each in observed))


def test_metrics_with_their_types_and_labels(observed):
    check_still_there(*(each.metrics for each in observed))


def test_the_names_of_the_fault_counters():
    pattern = "|".join(FAULT_COUNTERS)
    check_still_there(strings(released().sluice, pattern), strings(SLUICE, pattern))
