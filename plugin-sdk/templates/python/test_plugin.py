"""The handlers, called directly."""

import pytest
from plugin import run, validate, withdraw

from sluice_plugin import Call, Phase, Step, Validation


@pytest.fixture
def step(tmp_path):
    return Step(execution_id="e1", config={"folder": str(tmp_path)})


def test_validate_names_each_bad_field():
    validation = Validation(config={"fodler": "/tickets"})
    validate(Call(), validation)
    assert [problem.field for problem in validation.problems] == ["fodler", "folder"]


def test_a_bad_config_is_fatal():
    assert run(Call(), Step(config={"folder": 1})).phase == Phase.FATAL


def test_a_repeated_run_opens_one_ticket(step):
    first, second = Call(), Call()
    assert run(first, step).is_waiting
    assert run(second, step).is_waiting
    assert (first.logged, second.logged) == (["opened ticket e1"], [])


@pytest.mark.parametrize(
    ("decision", "phase", "outputs"),
    [("approved", Phase.SUCCESSFUL, {"ticket": "e1"}), ("rejected", Phase.FAILED, {})],
)
def test_the_ticket_decides(step, tmp_path, decision, phase, outputs):
    (tmp_path / "e1").write_text(f"{decision}\n")
    assert run(Call(), step).phase == phase
    assert step.outputs == outputs


def test_withdrawing_can_be_repeated(step, tmp_path):
    run(Call(), step)
    assert withdraw(Call(), step).phase == Phase.SUCCESSFUL
    assert withdraw(Call(), step).phase == Phase.SUCCESSFUL
    assert not (tmp_path / "e1").exists()
