"""Taking over a release that Helm has installed."""

import subprocess

import pytest

from support.applications import (
    config_map,
    deployment,
    set_version,
)
from support.random_charts import CHART, PASSWORD, RANDOM, deployed, released, value, web

pytestmark = pytest.mark.apply_role


def helm(sandbox, kube, *args):
    flags = ["--kubeconfig", sandbox.cluster.kubeconfig, "--namespace", kube.namespace]
    subprocess.run(["helm", *flags, *args], check=True)


@pytest.mark.parametrize("version", ["1.0.0", "2.0.0"])
def test_a_helm_release_is_taken_over_with_its_passwords(
    sandbox, kube, controller, charts, version
):
    chart = {**CHART, "random.yaml": RANDOM.replace("{{ randAlpha 5 | lower }}", "a")}
    folder = charts.write("web", "1.0.0", chart)
    helm(sandbox, kube, "install", "web", folder)
    first, password = deployed(kube), value(kube)

    kube.apply(web(kube, charts.push("web", version, chart), version))
    controller.start()
    released(kube, version)
    assert value(kube) == password
    assert (deployed(kube) == first) == (version == "1.0.0")


def test_a_password_in_a_helm_releases_hook_is_taken_over(sandbox, kube, controller, charts):
    marks = 'annotations: {helm.sh/hook: "pre-install,pre-upgrade"}, labels:'
    chart = {"a.yaml": PASSWORD.replace("labels:", marks), "b.yaml": config_map("b")}
    helm(sandbox, kube, "install", "web", charts.write("web", "1.0.0", chart))
    password = value(kube)
    kube.apply(web(kube, charts.push("web", "2.0.0", chart), "2.0.0"))
    controller.start()
    released(kube, "2.0.0")
    assert value(kube) == password


@pytest.mark.parametrize("server_side", ["true", "false"])
def test_a_field_that_helm_set_goes_when_it_leaves_the_chart(
    sandbox, kube, controller, charts, server_side
):
    def chart(**data):
        return {"a.yaml": PASSWORD, "b.yaml": config_map("b", data), "c.yaml": deployment("web")}

    folder = charts.write("web", "1.0.0", chart(debug="on", size="1"))
    helm(sandbox, kube, "install", "web", folder, f"--server-side={server_side}")
    first = deployed(kube)
    url = charts.push("web", "1.0.0", chart(debug="on", size="1"))
    charts.push("web", "2.0.0", chart(size="1"))
    kube.apply(web(kube, url))
    controller.start()
    released(kube, "1.0.0")
    assert deployed(kube) == first

    set_version(kube, "2.0.0")
    released(kube, "2.0.0")
    settings = kube.get("ConfigMap", "b")
    assert settings["data"] == {"size": "1"}
    assert settings["metadata"]["annotations"]["meta.helm.sh/release-name"] == "web"


def test_a_takeover_keeps_passwords_whatever_the_date_of_the_install(
    sandbox, kube, controller, charts
):
    stamp = config_map("run-a", {"on": "{{ now | date `Jan 2 15:04` }}", "id": "{{ uuidv4 }}"})
    chart = {"a.yaml": PASSWORD, "b.yaml": stamp}
    helm(sandbox, kube, "install", "web", charts.write("web", "1.0.0", chart))
    kube.patch("ConfigMap", "run-a", {"data": {"on": "Feb 30 25:00"}})
    first = deployed(kube)
    kube.apply(web(kube, charts.push("web", "1.0.0", chart)))
    controller.start()
    released(kube, "1.0.0")
    assert deployed(kube) == first
