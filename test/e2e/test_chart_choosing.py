"""Sluice chooses the version that Masterminds/semver and helm choose."""

import json
import random

import pytest

from sluice_sandbox import run
from support import BUILD, CHECKOUT, require

PAIRS = 10_000
SIGNS = ["", "", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~", "~>", "^", "^"]
PRERELEASES = ["0", "1", "10", "alpha", "alpha.1", "alpha.beta", "rc.2", "rc.10", "a-b", "RC"]
NOT_VERSIONS = ["latest", "sha256-0a.sig", "1.2.3.4", "1.0.0-", "1.0.0-01", "V1.0.0", "1..2"]


def version(rng, wildcards=False):
    numbers = ["0", "0", "1", "1", "2", "3", "10"] + (["x", "X", "*"] if wildcards else ["01"])
    count = rng.choice([1, 2, 2, 3, 3] if wildcards else [1, 2] + [3] * 12)
    return (
        rng.choice(["", "", "", "v"])
        + ".".join(rng.choices(numbers, k=count))
        + (f"-{rng.choice(PRERELEASES)}" if rng.random() < 0.25 else "")
        + ("+b7" if rng.random() < 0.1 else "")
    )


def alternative(rng):
    if rng.random() < 0.15:
        return f"{version(rng, True)} - {version(rng, True)}"
    terms = (
        rng.choice(SIGNS) + rng.choice(["", "", " "]) + version(rng, True)
        for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))
    )
    return rng.choice([" ", ",", ", "]).join(terms)


def question(rng):
    constraint = " || ".join(alternative(rng) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    # Around a malformed hyphen range the two differ, as docs/charts.md says.
    if rng.random() < 0.1 and " - " not in constraint:
        at = rng.randrange(1, len(constraint) + 1)
        constraint = constraint[:at] + rng.choice(",.<a+~") + constraint[at:]
    tags = [version(rng) for _ in range(rng.choice([3, 20, 80]))] + rng.sample(NOT_VERSIONS, 2)
    return {"constraint": constraint, "tags": tags}


def test_generated_pairs_agree_with_masterminds_semver():
    rng = random.Random(1)
    questions = [question(rng) for _ in range(PAIRS)]
    text = json.dumps(questions)
    oracle = CHECKOUT / "test/e2e/semver_oracle"
    theirs = json.loads(run(require("go"), "-C", oracle, "run", ".", stdin=text))
    ours = json.loads(run(BUILD / "test/e2e/choose_version", stdin=text))

    wrong = [
        (asked["constraint"], winners, choice)
        for asked, winners, choice in zip(questions, theirs, ours, strict=True)
        if choice not in ([None] if winners is None else winners or [""])
    ]
    assert not wrong
    chosen, rejected = sum(map(bool, theirs)), theirs.count(None)
    print(f"{PAIRS} pairs: {chosen} chose a version, {rejected} were rejected")
    assert chosen > PAIRS / 2
    assert rejected > 0


@pytest.fixture(scope="module")
def pushed(sandbox, tmp_path_factory):
    chart = tmp_path_factory.mktemp("web")
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 0.0.0\n")
    for each in ("0.1.4", "0.2.0", "1.2.3+b7", "1.2.0", "1.10.0", "2.0.0-rc.1"):
        url = sandbox.push_chart(chart, each, "compared")
    return f"{url}/web"


@pytest.mark.parametrize(
    "constraint",
    ["*", "~ 0.1", "^0.1", "~1.2", "1.x", ">=1.0.0-0", "0.1 - 1.2", "<1 || 3", ">0.1, !=1.10.0"],
)
def test_helm_chooses_the_same(sluice, pushed, constraint, tmp_path):
    home = {f"HELM_{part}_HOME": str(tmp_path) for part in ("CACHE", "CONFIG", "DATA")}
    shown = run("helm", "show", "chart", "--plain-http", pushed, "--version", constraint, env=home)
    ours = sluice("chart", "resolve", pushed, constraint).stdout
    assert f"\nversion: {ours}" in shown
