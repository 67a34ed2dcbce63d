"""A chart that allocates or loops harms only its own Application."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support import Reply, wait_for
from support.applications import (
    Manifests,
    application,
    condition,
    config_map,
    set_version,
    settled,
)
from support.unruly import is_running

pytestmark = pytest.mark.apply_role

ONE_GIB_STRING = '{{ $s := "xxxxxxxx" }}{{ range until 27 }}{{ $s = print $s $s }}{{ end }}'
ONE_ALLOCATION = '{{ $s := repeat 2000000000 "x" }}'
LOOP = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}"
RENDER_SLOTS = 4


def chart(charts, name, template):
    charts.push(name, "1.0.0", {"a.yaml": template})
    return {"repoURL": charts.url.removeprefix("oci://"), "chart": name, "targetRevision": "1.0.0"}


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, children.read_text().split()):
                found += [child, *descendants(child)]
    return found


@pytest.fixture
def freeze(controller):
    """freeze(name, n) waits for n such programs and stops them, so that they use no CPU time."""
    frozen = set()

    def stop_all(name):
        for pid in descendants(controller.pid):
            with suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().startswith(name):
                    os.kill(pid, signal.SIGSTOP)
                    frozen.add(pid)
        return frozen

    def run(name, count):
        wait_for(lambda: len(stop_all(name)) >= count, f"{count} of {name}", timeout=30)
        return frozen

    yield run
    for pid in filter(is_running, frozen):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("template", [ONE_GIB_STRING, ONE_ALLOCATION], ids=["doubling", "at-once"])
def test_a_chart_that_allocates_is_stopped_and_not_tried_again_soon(
    kube, controller, charts, tmp_path, template
):
    def failures(job):
        return controller.metrics()[f'sluice_jobs_total{{type="{job}",outcome="error"}}']

    kube.apply(application("big", kube.namespace, chart(charts, "big", template)))
    controller.start("--controllers=application")
    message = condition(kube, "big", "ComparisonError")
    assert "helm: stopped at its memory limit of 1024 MiB" in message
    assert "--render-memory" in message

    absent = {"repoURL": (tmp_path / "absent").as_uri(), "path": "."}
    kube.apply(application("absent", kube.namespace, absent))
    wait_for(lambda: failures("git-commit") >= 4, "an ordinary failure to be tried four times")
    assert failures("render") == 1


def test_git_is_stopped_at_the_memory_limit(kube, controller, tmp_path):
    origin = Manifests(tmp_path)
    origin.publish()
    with (origin.folder / "zeros").open("wb") as file:
        file.truncate(260 << 20)
    origin.git("add", "zeros")
    origin.git("commit", "--message=Add a file that is larger than the limit")
    kube.apply(application("big", kube.namespace, origin.source()))
    controller.start("--controllers=application", "--render-memory=256Mi")
    assert "git: stopped at its memory limit of 256 MiB" in condition(
        kube, "big", "ComparisonError"
    )


def test_a_chart_that_loops_is_stopped_at_the_cpu_time_limit(kube, controller, charts):
    kube.apply(application("loop", kube.namespace, chart(charts, "loop", LOOP)))
    controller.start("--controllers=application", "--render-cpu-time=1s")
    message = condition(kube, "loop", "ComparisonError")
    assert "helm: stopped at its CPU time limit of 1s" in message
    assert "--render-cpu-time" in message


def test_charts_that_loop_hold_up_neither_their_registry_nor_a_rollback(
    kube, controller, charts, freeze
):
    def synced(name):
        kube.wait_for("ConfigMap", name, timeout=30)
        settled(kube, name)

    loop = chart(charts, "loop", LOOP)
    good = {name: chart(charts, name, config_map(name)) for name in ("other", "late", "back")}
    charts.push("back", "2.0.0", {"a.yaml": LOOP})
    bad_release = {**good["back"], "targetRevision": "2.0.0"}
    controller.start("--controllers=application")
    for number in range(RENDER_SLOTS - 1):
        kube.apply(application(f"loop{number}", kube.namespace, loop))
    freeze("helm", RENDER_SLOTS - 1)
    kube.apply(application("other", kube.namespace, good["other"]))
    synced("other")

    kube.apply(application("last-loop", kube.namespace, loop))
    helms = freeze("helm", RENDER_SLOTS)
    kube.apply(application("late", kube.namespace, good["late"]))
    kube.apply(application("back", kube.namespace, bad_release, automated=None))
    # Once they have their digests, both renders wait. The rollback's render must pass both.
    wait_for(
        lambda: controller.metrics()['sluice_jobs_total{type="chart-digest",outcome="ok"}'] >= 4
    )
    info = [{"name": "sluice.dev/rollback", "value": "1"}]
    kube.patch("Application", "back", {"operation": {"sync": {"revision": "1.0.0"}, "info": info}})
    kube.wait_for("ConfigMap", "back", timeout=30)
    assert kube.find("ConfigMap", "late") is None

    set_version(kube, "1.0.0", "back")
    kube.delete("Application", "last-loop")
    synced("late")
    assert sum(map(is_running, helms)) == RENDER_SLOTS - 1


def test_helm_and_the_children_of_git_die_with_a_killed_controller(
    kube, controller, charts, http_server, freeze
):
    over = threading.Event()
    url = http_server.route("*", lambda _: over.wait() and Reply(404))
    kube.apply(application("loop", kube.namespace, chart(charts, "loop", LOOP)))
    kube.apply(application("hang", kube.namespace, {"repoURL": f"{url}/ops.git", "path": "."}))
    controller.start("--controllers=application")
    try:
        freeze("helm", 1)
        freeze("git-remote", 2)
        everyone = descendants(controller.pid)
        controller.kill()
        wait_for(lambda: not any(map(is_running, everyone)), timeout=10)
    finally:
        over.set()


@pytest.mark.parametrize("size", ["1G", "100Mi", "-1Gi", "99999999999999999Gi", ""])
def test_a_memory_limit_that_is_malformed_or_too_small_is_refused(sluice, size):
    done = sluice("controller", f"--render-memory={size}", check=False)
    assert done.returncode == 2
    assert "--render-memory must be a whole number of Mi or Gi, at least 256Mi" in done.stderr
