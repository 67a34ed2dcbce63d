"""Conditions and templates: the docs' examples, and agreement with the Go libraries."""

import collections
import json
import random
import re
import subprocess

import pytest
import yaml

from support import BUILD, CHECKOUT, grammars, require

SLUICE_SIDE = BUILD / "test/oracle/language_replay"
SAMPLES = 20_000


def answers(program, cases):
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    done = subprocess.run([program], input=lines, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    program = tmp_path_factory.mktemp("oracle") / "oracle"
    build = [require("go"), "build", "-buildvcs=false", "-o", program, "."]
    subprocess.run(build, cwd=CHECKOUT / "test/oracle", check=True)
    return program


def compare(oracle, cases, explain):
    """Both must give the same text, or both refuse, but for the differences that the docs list."""
    tally = collections.Counter()
    for case, go, ours in zip(
        cases, answers(oracle, cases), answers(SLUICE_SIDE, cases), strict=True
    ):
        if go.get("value") == ours.get("value"):
            tally["same value" if "value" in go else "both refuse"] += 1
        else:
            cause = explain(case, go, ours)
            assert cause, f"{case}\nGo: {go}\nSluice: {ours}"
            tally[cause] += 1
    print(dict(tally))
    assert tally["same value"] > 0.9 * len(cases)
    assert tally["same value"] + tally["both refuse"] > 0.995 * len(cases)


def test_conditions_agree_with_expr_lang(oracle):
    chance = random.Random(1)
    cases = []
    for _ in range(SAMPLES):
        result, rules = chance.choice(grammars.RESULTS)
        rules = {**grammars.CONDITION, **rules}
        depth = chance.randint(2, 5)
        text = grammars.sentence(chance, rules, "any", depth, grammars.CONDITION_TYPES)
        cases.append({**result, "condition": text})

    def explain(case, go, ours):
        if answers(oracle, [{**case, "unoptimized": True}])[0].get("value") == ours.get("value"):
            return "its optimizer changes the outcome"
        if go.get("error", "").startswith("compile: "):
            return "it infers more types beforehand"
        if re.search("of (first|last) must be|(min|max): .* not a number", ours.get("error", "")):
            return "it gives nil for an argument of the wrong type"
        if re.search("must be a list, not string|read an item of string", ours.get("error", "")):
            return "it reads a string as a list of bytes"
        return None

    compare(oracle, cases, explain)


def test_templates_agree_with_go_and_sprig(oracle):
    chance = random.Random(1)
    cases = []
    for _ in range(SAMPLES):
        option = "missingkey=" + chance.choice(["default", "default", "zero", "error"])
        depth = chance.randint(3, 6)
        text = grammars.sentence(chance, grammars.TEMPLATE, "top", depth, grammars.TEMPLATE_TYPES)
        cases.append({"data": grammars.TEMPLATE_DATA, "option": option, "template": text})

    def explain(_, go, ours):
        if re.search("printf: %. of .* is not supported", ours.get("error", "")):
            return "an unsupported verb"
        if re.search(r"int64|\[\](string|int)", go.get("value", "")):
            return "the name of a Go type"
        if re.search("[sS]lice: .* out of range", ours.get("error", "")):
            return "a slice past the end"
        return None

    compare(oracle, cases, explain)


def page(name):
    """Returns a page's data, and the first two cells of each row of its Examples section."""
    section = (CHECKOUT / "docs" / name).read_text().split("## Examples")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| `(.*?)` \|", section, re.MULTILINE)
    assert len(rows) > 5
    data = yaml.safe_load(re.search("```yaml\n(.*?)```", section, re.DOTALL)[1])
    return data, [(text.replace("\\|", "|"), want) for text, want in rows]


def test_the_examples_of_conditions():
    data, rows = page("conditions.md")
    got = answers(SLUICE_SIDE, [{"data": data, "condition": text} for text, _ in rows])
    assert [each.get("error") or each["value"].partition(" ")[2] for each in got] == [
        want for _, want in rows
    ]


def render(data, texts):
    option = "missingkey=default"
    return answers(SLUICE_SIDE, [{"data": data, "option": option, "template": t} for t in texts])


def test_the_examples_of_templates():
    data, rows = page("templates.md")
    got = render(data, [text for text, _ in rows])
    assert [each.get("error") or each["value"] for each in got] == [want for _, want in rows]


def test_every_listed_template_function_exists():
    section = (
        (CHECKOUT / "docs/templates.md").read_text().split("## Functions")[1].split("\n## ")[0]
    )
    table = "\n".join(line for line in section.splitlines() if line.startswith("|"))
    names = re.findall(r"`(\w+)`", table)
    got = render({}, [f"{{{{ if false }}}}{{{{ {name} }}}}{{{{ end }}}}" for name in names])
    assert len(names) > 100
    assert [each for each in got if "error" in each] == []
