"""The manual stays true: its tutorial runs, its manifests are valid, its links lead somewhere."""

import os
import re
import subprocess

import pytest
import yaml

from sluice_sandbox import run
from support import CHECKOUT, SLUICE, examples
from support.controller import check_for_sanitizer_report

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_tutorial():
    script = [
        "trap 'kill %1; wait; cat sluice.log' EXIT",
        *examples("tutorial.md", "sh"),
        "kubectl get rollouts -A -o 'jsonpath=images: {..image}'",
    ]
    done = subprocess.run(
        [CHECKOUT / "scripts/sandbox", "run", "bash", "-ec", "\n".join(script)],
        env={**os.environ, "PATH": f"{SLUICE.parent}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    print(done.stdout)
    check_for_sanitizer_report(done.stdout)
    assert done.returncode == 0
    assert re.search(r"applicationset/web +RolledBack.*\n.*error-rate.*0\.[34]", done.stdout)
    assert "web:1.0.0 -> web:1.1.0" in done.stdout
    assert re.search(r"rollback --to \w+, by \S+: checkout fails", done.stdout)
    assert "images: web:1.0.0 web:1.0.0" in done.stdout


@each_page
def test_manifests_are_valid(page):
    manifests = [block for block in examples(page) if block.startswith("apiVersion:")]
    done = subprocess.run(
        [SLUICE, "lint", "-"],
        input="---\n".join(manifests),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout


def test_the_overlay(tmp_path):
    (overlay,) = examples("install.md")
    (tmp_path / "controller").symlink_to(CHECKOUT / "controller")
    (tmp_path / "overlay").mkdir()
    (tmp_path / "overlay/kustomization.yaml").write_text(overlay)
    objects = list(yaml.safe_load_all(run("kustomize", "build", tmp_path / "overlay")))

    by_kind = {each["kind"]: each for each in objects}
    assert not {"CustomResourceDefinition", "Namespace"} & set(by_kind)
    (container,) = by_kind["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"].startswith("registry.example/sluice:")
    assert {"--leader-elect", "--controllers=rollout,analysis"} <= set(container["args"])
    subjects = [subject for each in objects for subject in each.get("subjects", [])]
    assert {subject["namespace"] for subject in subjects} == {"argo-rollouts"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
