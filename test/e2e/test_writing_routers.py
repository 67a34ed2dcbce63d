"""The router of docs/writing-routers.md."""

import os
import shlex
import subprocess
import sys

import pytest
import yaml

from support import CHECKOUT, examples, wait_for
from support.plugin_commands import plugin

PAGE = "writing-routers.md"
SDK = {"PYTHONPATH": str(CHECKOUT / "plugin-sdk/python/src")}
HTTP_PROXY_CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: httpproxies.projectcontour.io}
spec:
  group: projectcontour.io
  scope: Namespaced
  names: {kind: HTTPProxy, plural: httpproxies}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def example(name):
    (text,) = examples(PAGE, "python" if name.endswith(".py") else "yaml", name)
    return text


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    for name in ("contour.py", "test_contour.py", "app.yaml"):
        (tmp_path / name).write_text(example(name))
    (tmp_path / "contour").write_text(f"#!{sys.executable}\n{example('contour.py')}")
    (tmp_path / "contour").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_is_at_most_50_lines():
    assert len(example("contour.py").splitlines()) <= 50


def test_its_unit_test_passes(workshop):
    command = [sys.executable, "-c", "import test_contour as t; t.test_both_weights_are_set()"]
    subprocess.run(command, env={**os.environ, **SDK}, check=True)


def test_the_commands_print_what_the_page_shows(workshop):
    (console,) = examples(PAGE, "console")
    for block in console.split("$ sluice plugin ")[1:]:
        command, *shown = block.splitlines()
        done = plugin(*shlex.split(command), env=SDK)
        assert done.returncode == 0, done.stdout + done.stderr
        assert set(shown) - {"..."} <= set(done.stdout.splitlines())


def test_it_routes_a_canary(workshop, kube, controller, sluice):
    kube.apply(HTTP_PROXY_CRD)
    wait_for(lambda: kube.list("HTTPProxy") == [])
    controller.allow("projectcontour.io", "httpproxies", "get", "list", "watch", "patch")
    config = yaml.safe_load(example("config.yaml").replace("/plugins/", f"{workshop}/"))["data"]
    delays = {"trafficDrainDelay": "0s", "trafficSwitchDelay": "0s"}
    controller.start("--controllers", "rollout,analysis", config=config | delays, env=SDK)

    def weights():
        services = kube.get("HTTPProxy", "cart")["spec"]["routes"][0]["services"]
        return [service["weight"] for service in services]

    def accept_until(phase):
        """Plays Contour's part."""

        def reached():
            generation = kube.get("HTTPProxy", "cart")["metadata"]["generation"]
            valid = {"type": "Valid", "status": "True", "observedGeneration": generation}
            status = {"status": {"conditions": [valid]}}
            kube.patch("HTTPProxy", "cart", status, subresource="status")
            cart = kube.get("Rollout", "cart")
            current = cart["status"]["observedGeneration"] == str(cart["metadata"]["generation"])
            return current and cart["status"]["phase"] == phase

        wait_for(reached, f"the Rollout to be {phase}")

    manifests = list(yaml.safe_load_all(example("app.yaml")))
    for manifest in reversed(manifests):
        kube.apply(manifest)
    accept_until("Healthy")

    kube.apply(yaml.safe_dump(manifests[0]).replace("cart:1", "cart:2"))
    wait_for(lambda: weights() == [75, 25])
    wait_for(lambda: "Contour has not accepted" in str(kube.get("Rollout", "cart")["status"]))
    assert kube.get("Rollout", "cart")["status"]["currentStepIndex"] == 0
    accept_until("Paused")

    sluice("promote", "rollout/cart")
    accept_until("Healthy")
    assert weights() == [100, 0]
