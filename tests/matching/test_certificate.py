"""What `verify` accepts and rejects, on weights that the package did not compute."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm
from tests.matching.oracles import Case, closed_form, planted, rake
from tests.matching.problems import CASES, DISTANCES, shifted, uneven

distances = pytest.mark.parametrize("distance", DISTANCES)


def with_two_wrong_rows(case, weights, amount):
    """Move weight between two identical rows, which changes no statistic."""
    giver, taker = np.flatnonzero((case.train == case.train.iloc[0]).all(axis=1))[:2]
    moved = weights.copy()
    moved[[giver, taker]] += [-amount, amount]
    return moved


@distances
@pytest.mark.parametrize("name", ["hard", "soft means", "total", "mixed strengths", "cross"])
def test_accepts_a_planted_optimum(name, distance):
    case, weights = planted(replace(CASES[name], bounds=(0.7, 1.4), distance=distance))
    certificate = cm.verify(case.problem(), weights)
    assert (certificate.ok, certificate.feasible, certificate.optimal) == (True, True, True)
    assert certificate.violation < 1e-12
    assert certificate.lower_bound == pytest.approx(case.objective(weights), rel=1e-6)


@pytest.mark.parametrize("base_weights", [None, uneven(2000)], ids=["even", "uneven"])
@pytest.mark.parametrize("seed", range(5))
def test_accepts_a_raker_stopped_at_the_tolerance(seed, base_weights):
    options = {"distance": "entropy", "base_weights": base_weights}
    case = shifted(2000, (3, 10, 5, 2), shift=0.5, seed=seed, **options)
    assert cm.verify(case.problem(), rake(case, 1e-6)).ok


def test_tolerance_decides_on_a_raker_stopped_early():
    case = shifted(distance="entropy")
    weights = rake(case, 1e-3)
    assert not cm.verify(case.problem(), weights).feasible
    assert cm.verify(case.problem(), weights, tol=1e-3).ok


@distances
def test_rejects_the_optimum_of_the_other_distance(distance):
    case = shifted(distance=distance)
    optima = {"quadratic": closed_form(case), "entropy": rake(case, 1e-12)}
    best, (other,) = optima.pop(distance), optima.values()
    certificate = cm.verify(case.problem(), other)
    assert (certificate.ok, certificate.feasible, certificate.optimal) == (False, True, False)
    assert certificate.lower_bound <= case.objective(best) + 1e-12
    assert certificate.gap == pytest.approx(case.objective(other) - certificate.lower_bound, 1e-4)


@distances
def test_rejects_a_one_row_level_at_half_its_weight(distance):
    rows = 1_000_000  # The share is then off by less than the tolerance, in absolute terms.
    train = pd.DataFrame(
        {"g": pd.Categorical.from_codes(np.r_[1, [0] * (rows - 1)], ["a", "lone"])}
    )
    problem = Case(train, {"g": {"a": rows - 1, "lone": 1}}, distance).problem()
    certificate = cm.verify(problem, np.r_[0.5, np.full(rows - 1, 1 + 0.5 / (rows - 1))])
    assert (certificate.ok, certificate.feasible) == (False, False)
    assert certificate.violation == pytest.approx(0.5)
    assert "lone" in certificate.worst


@distances
def test_rejects_two_wrong_rows_in_a_million(distance):
    case, weights = planted(shifted(1_000_000, distance=distance), spread=0.15)
    problem = case.problem()
    assert cm.verify(problem, weights).ok
    certificate = cm.verify(problem, with_two_wrong_rows(case, weights, 0.02))
    assert (certificate.ok, certificate.feasible, certificate.optimal) == (False, True, False)


def test_a_large_constant_penalty_hides_nothing():
    train = pd.DataFrame({"g": ["a"] * 100})
    problem = cm.Matching(train, {"g": {"a": 0.5, "absent": 0.5}}, strength=1e6)
    assert cm.verify(problem, np.ones(100)).ok
    assert not cm.verify(problem, 1 + 5e-4 * np.resize([1, -1], 100)).ok


def test_rejects_weights_beyond_the_bounds():
    case = shifted(bounds=(0.6, 1.5))
    assert not cm.verify(case.problem(), closed_form(case)).feasible


def test_rejects_the_wrong_total():
    case = shifted(strength=1)
    certificate = cm.verify(case.problem(), 1.001 * closed_form(case))
    assert not certificate.feasible
    assert certificate.violation == pytest.approx(0.001, rel=0.01)


def test_rejects_the_optimum_of_another_strength():
    certificate = cm.verify(shifted(strength=3).problem(), closed_form(shifted(strength=3.3)))
    assert (certificate.feasible, certificate.optimal) == (True, False)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1.0])
def test_never_accepts_an_impossible_weight(bad):
    case = shifted(distance="entropy")
    weights = np.r_[bad, rake(case, 1e-12)[1:]]
    try:
        accepted = cm.verify(case.problem(), weights).ok
    except cm.InputError:
        accepted = False
    assert not accepted


def test_the_wrong_number_of_weights_is_an_input_error():
    with pytest.raises(cm.InputError, match="200"):
        cm.verify(shifted().problem(), np.ones(199))
