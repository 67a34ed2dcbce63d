"""`sluice dashboard`, and what a person does on its page."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import expect

from .applications import IN_CLUSTER
from .controller import check_for_sanitizer_report
from .paths import SLUICE

DESKTOP = {"width": 1400, "height": 860}
PHONE = {"width": 390, "height": 844}
MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"
UNREADABLE = re.compile(r"`|CanaryPauseStep|\d\.\d{3}[Zs]")


class Dashboard:
    """It keeps its port when it is started again. `address` has the token."""

    def __init__(self, kubeconfig, namespace):
        self.kubeconfig = kubeconfig
        self.namespace = namespace
        self._port = "0"
        self.start()

    def start(self):
        where = (
            "--kubeconfig",
            self.kubeconfig,
            *(("-n", self.namespace) if self.namespace else ()),
        )
        command = [SLUICE, "dashboard", "--port", self._port, *where]
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.address = self._process.stdout.readline().split()[-1]
        self.base = self.address.partition("#")[0]
        self._port = self.base.rstrip("/").rpartition(":")[2]

    def stop(self):
        if self._process.returncode is None:
            self._process.terminate()
            check_for_sanitizer_report(self._process.communicate()[1])
            assert self._process.returncode == 0

    def restart(self):
        self.stop()
        self.start()


def visit(page, namespace, target):
    """Returns the object's heading, which has its buttons."""
    place = urlencode({"namespace": namespace, "object": target})
    page.evaluate("(place) => (location.hash = place)", place)
    heading = page.locator("#release > header")
    expect(heading.locator("h2")).to_have_text(target.partition("/")[2])
    return heading


def button(scope, label):
    return scope.get_by_role("button", name=label, exact=True)


def ask(scope, label):
    """Presses a button once it is enabled, and returns the dialog that opens."""
    expect(button(scope, label)).to_have_attribute("aria-disabled", "false")
    button(scope, label).click()
    dialog = scope.page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    return dialog


def confirm(dialog, reason=""):
    """Returns the notice, once it tells how the command went."""
    dialog.get_by_label("Reason").fill(reason)
    with dialog.page.expect_response("**/api/order*"):
        dialog.locator("#go").click()
    notice = dialog.page.locator("#notice")
    expect(notice).not_to_have_class("busy")
    return notice


def order(scope, label, reason=""):
    expect(confirm(ask(scope, label), reason)).to_contain_text("command sent", timeout=5000)


def expect_enabled(scope, *labels):
    expect(scope.locator("button.order[aria-disabled=false]")).to_have_text(list(labels))


def photograph(page, name):
    """With SLUICE_SCREENSHOTS=FOLDER, at both sizes and in both schemes."""
    if folder := os.environ.get("SLUICE_SCREENSHOTS"):
        was = page.viewport_size
        for device, size in {"desktop": DESKTOP, "phone": PHONE}.items():
            page.set_viewport_size(size)
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=Path(folder) / f"{name}-{device}-{scheme}.png")
        page.set_viewport_size(was)


def contrast(element):
    """WCAG's ratio of its text to its tint on the page."""
    return element.evaluate("""(element) => {
        const canvas = document.createElement("canvas").getContext("2d");
        const luminance = (...layers) => {
            for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
                .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const own = getComputedStyle(element), page = getComputedStyle(document.body);
        const ratio = luminance(page.backgroundColor, own.backgroundColor) / luminance(own.color);
        return Math.max(ratio, 1 / ratio);
    }""")


def application_set(namespace, chart, waves, gates=()):
    def step(wave):
        return {"matchExpressions": [{"key": "wave", "operator": "In", "values": [wave]}]}

    steps = [step(wave) for wave in waves]
    steps[0]["gates"] = list(gates)
    elements = [{"name": name, "wave": wave} for wave, names in waves.items() for name in names]
    follows = {"argocd-image-updater.argoproj.io/chart-version": "~1"}
    source = {"repoURL": chart, "path": ".", "targetRevision": "1.0.0"}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "shop", "annotations": follows},
        "spec": {
            "generators": [{"list": {"elements": elements}}],
            "strategy": {"type": "RollingSync", "rollingSync": {"steps": steps}},
            "template": {
                "metadata": {"name": "{{name}}", "labels": {"wave": "{{wave}}"}},
                "spec": {
                    "project": "default",
                    "source": source,
                    "destination": {"server": IN_CLUSTER, "namespace": namespace},
                },
            },
        },
    }
