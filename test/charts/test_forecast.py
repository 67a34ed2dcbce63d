"""A forecast is wrong if it names too little, too much, or the wrong change."""

import pytest

from forecast import changes_between, wrong_forecasts
from objects import key_of


def snapshot(**values):
    objects = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": value}}
        for name, value in values.items()
    ]
    return {key_of(each): each for each in objects}


@pytest.mark.parametrize(
    ("said", "faults"),
    [
        ({"edited": "changed", "n*": "added"}, 0),
        ({"edited": "changed"}, 1),
        ({"edited": "changed", "new": "added", "same": "changed"}, 1),
        ({"edited": "removed", "new": "added"}, 2),
    ],
)
def test_a_forecast(said, faults):
    changes = changes_between(snapshot(same=1, edited=1), snapshot(same=1, edited=2, new=1))
    objects = [{"kind": "ConfigMap", "name": name, "change": said[name]} for name in said]
    assert len(list(wrong_forecasts({"groups": [{"objects": objects}]}, changes))) == faults
