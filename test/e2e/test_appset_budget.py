"""Sets whose every row is within the limits of a template, and whose rows together are not."""

import pytest

from support import wait_for

PASSES = 'sluice_pass_duration_seconds_count{planner="appset"}'


def grid(rows, columns):
    lists = [
        {"list": {"elements": [{key: str(i)} for i in range(count)]}}
        for key, count in (("a", rows), ("b", columns))
    ]
    return [{"matrix": {"generators": lists}}]


def costly_set(generators, expression):
    metadata = {"name": "web-{{.a}}-{{.b}}", "annotations": {"x": expression}}
    spec = {
        "project": "default",
        "source": {"repoURL": "file:///nowhere", "path": "a"},
        "destination": {"name": "in-cluster", "namespace": "x"},
    }
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "web"},
        "spec": {
            "goTemplate": True,
            "generators": generators,
            "template": {"metadata": metadata, "spec": spec},
        },
    }


def error_of(kube):
    conditions = wait_for(lambda: kube.get("ApplicationSet", "web")["status"]["conditions"])
    return next(each["message"] for each in conditions if each["type"] == "ErrorOccurred")


WIDE = {"list": {"elements": [{"b": "b"} | {f"key{i}": "" for i in range(3000)}]}}


@pytest.mark.parametrize(
    ("generators", "expression", "words"),
    [
        (grid(15, 10), '{{ repeat 1000000 "x" }}', "renders more than 64 MiB"),
        ([{"matrix": {"generators": [*grid(100, 10), WIDE]}}], "x", "more than 4000000 steps"),
    ],
    ids=["output", "rows"],
)
def test_a_set_past_its_budget_is_refused_and_makes_nothing(
    kube, controller, generators, expression, words
):
    kube.apply(costly_set(generators, expression))
    controller.start("--controllers=appset")
    assert words in error_of(kube)
    assert kube.list("Application") == []


def test_a_costly_set_is_rendered_over_many_passes(kube, controller):
    kube.apply(costly_set(grid(10, 6), "{{ range until 60000 }}{{ end }}"))
    controller.start("--controllers=appset")
    wait_for(controller.writes)
    assert controller.metrics()[PASSES] >= 10
    wait_for(lambda: len(kube.list("Application")) == 60)
