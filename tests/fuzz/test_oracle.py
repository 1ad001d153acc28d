"""The fuzzer's oracle accepts right answers and catches wrong ones, whatever the package does."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import cvxmatch as cm
from tests.fuzz import run
from tests.fuzz.case import draw
from tests.fuzz.judging import fault_in_answer, fault_in_verify, judge, spoil
from tests.fuzz.witness import find_witness, is_feasible


@pytest.fixture(scope="module")
def solved():
    """Feasible cases, each with its witness."""
    return [(case, find_witness(case.model)) for case in map(draw, range(60)) if _feasible(case)]


def _feasible(case):
    return not case.contradiction


def certificate(ok=True, lower_bound=-np.inf):
    return SimpleNamespace(ok=ok, feasible=ok, lower_bound=lower_bound, proved=True)


def answer(case, portions, misreport=0.0, lower_bound=-np.inf):
    return SimpleNamespace(
        weights=portions * case.total,
        objective=case.model.objective(portions) + misreport,
        certificate=certificate(lower_bound=lower_bound),
    )


def solving_by(case, solve):
    """The case, with a stand-in for the package."""
    case.problem = lambda: SimpleNamespace(solve=lambda **_: solve())
    return case


def test_planted_weights_are_feasible_unless_there_is_a_contradiction():
    for case in map(draw, range(500)):
        assert is_feasible(case.model, case.model.planted) == _feasible(case), case.seed


def test_a_seed_gives_one_problem():
    assert str(draw(3)) == str(draw(3)) != str(draw(4))


def test_witnesses_pass_as_answers(solved):
    for case, witness in solved:
        assert is_feasible(case.model, witness.portions)
        right = answer(case, witness.portions, lower_bound=case.model.objective(witness.portions))
        assert fault_in_answer(case, right, witness) is None


def test_spoiled_weights_are_wrong_answers(solved):
    flaws = []
    for case, witness in solved:
        portions, how = spoil(case, witness)
        if portions is not None:
            assert fault_in_answer(case, answer(case, portions), witness).kind == "wrong answer"
        flaws.append(how)
    assert sum("worse" in how for how in flaws) >= 10
    assert sum("miss" in how for how in flaws) >= 10


@pytest.mark.parametrize(
    ("lie", "kind"), [("misreport", "wrong answer"), ("lower_bound", "false certificate")]
)
def test_a_figure_that_is_a_thousandth_too_high_is_caught(solved, lie, kind):
    caught = 0
    for case, witness in solved:
        objective = case.model.objective(witness.portions)
        error = 1e-3 * max(abs(objective), case.model.scale)
        wrong = answer(case, witness.portions, **{lie: error + objective * (lie == "lower_bound")})
        verdict = fault_in_answer(case, wrong, witness)
        caught += verdict is not None and verdict.kind == kind
    assert caught >= 0.9 * len(solved)


@pytest.mark.parametrize(
    ("ok", "kind"), [(True, "false certificate"), (False, "verify refused the answer")]
)
def test_a_verify_that_always_says_the_same_is_caught(solved, monkeypatch, ok, kind):
    monkeypatch.setattr(cm, "verify", lambda *_: certificate(ok))
    for case, witness in solved[:15]:
        assert fault_in_verify(case, None, witness.portions * case.total, witness).kind == kind


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (cm.InfeasibleError, "false proof"),
        (cm.ConvergenceError, "undecided"),
        (cm.InputError, "refused"),
        (ZeroDivisionError, "raw exception"),
    ],
)
def test_errors_on_a_feasible_problem(error, kind):
    def solve():
        raise error("No.")

    case = next(filter(_feasible, map(draw, range(100))))
    assert judge(solving_by(case, solve)).kind == kind


def test_an_answer_to_an_infeasible_problem_is_wrong():
    case = next(case for case in map(draw, range(100)) if case.contradiction)
    assert judge(solving_by(case, lambda: answer(case, case.model.planted))).kind == "wrong answer"


def test_a_warning_counts_as_a_raw_exception():
    def solve():
        warnings.warn("overflow", RuntimeWarning, stacklevel=1)
        raise cm.ConvergenceError("No.")

    assert judge(solving_by(draw(0), solve)).kind == "raw exception"


def test_the_tally_names_failing_seeds(capsys):
    right, wrong = ("proved", "auto", True), ("false proof", "auto", True)
    assert run.report([7], [right])
    assert not run.report([7, 8], [right, ("undecided", "auto", True)])
    assert not run.report([7, 4321], [right, wrong])
    assert "4321" in capsys.readouterr().out
