"""Misfit, against simulated labels; and chosen rows, against brute force and real labels."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm

X = np.linspace(-1, 1, 9)
Z, TEST = cm.features.polynomial(1)(X), np.exp(-2 * X**2) / np.exp(-2 * X**2).sum()


def test_the_closed_form_is_the_error_on_simulated_labels():
    model = cm.DualDistribution.linear(Z, TEST, 5, noise=2, prior=3, misfit=0.6).expected.model
    _, U, variances = model.candidates(np.arange(9))
    assert_allclose((Z.T * TEST) @ U, 0, atol=1e-9)
    assert_allclose([TEST @ np.square(U).sum(axis=1), TEST @ variances], [0.6, 0.4])
    rng, rows, worlds = np.random.default_rng(0), np.array([0, 0, 3, 7, 8]), 200_000
    theta = rng.normal(0, 3**0.5, (2, worlds))
    rest = U[rows] @ rng.normal(size=(U.shape[1], worlds))
    rest += rng.normal(0, variances[rows, None] ** 0.5, (5, worlds))
    y = Z[rows] @ theta + 2**0.5 * rest
    fitted = np.linalg.solve(Z[rows].T @ Z[rows] + np.eye(2) * 2 / 3, Z[rows].T @ y)
    simulated = TEST @ np.square(Z @ (fitted - theta)).mean(axis=1)
    assert model.errors(np.bincount(rows)[:, None])[0] == pytest.approx(simulated, rel=0.01)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 8), max_size=6), st.floats(0.05, 0.95))
def test_one_more_label_changes_the_error_as_foreseen(rows, misfit):
    model = cm.DualDistribution.linear(Z, TEST, 5, misfit=misfit).expected.model
    counts, everyone = np.bincount(np.array(rows, int), minlength=9), model.candidates(np.arange(9))
    changes = model.changes(model.empty.plus(everyone, counts), everyone)
    after = model.errors(counts[:, None] + np.eye(9, dtype=int))
    assert_allclose(after, model.errors(counts[:, None]) + changes, rtol=1e-8)


def test_a_misfit_keeps_the_distribution_from_the_extremes():
    trusting, wary = (cm.DualDistribution.linear(Z, TEST, 4, misfit=m) for m in (None, 0.7))
    paper, safe = trusting.solve(), wary.solve()
    assert safe.p[[0, -1]].sum() < paper.p[[0, -1]].sum() / 2
    assert "linear in the features" in repr(paper)
    assert "70%" in repr(safe)
    drawn = wary.solve("stochastic")
    assert drawn.error == pytest.approx(safe.error, rel=0.03)
    assert "Certified" not in repr(drawn)


@pytest.mark.parametrize("misfit", [0, 0.7])
def test_the_choice_is_near_the_best_of_all(misfit):
    problem = cm.DualDistribution.linear(Z, TEST, 4, misfit=misfit)
    errors = problem.expected.model.errors
    every = np.array([np.bincount(s, minlength=9) for s in itertools.combinations(range(9), 4)])
    chosen = problem.select()
    assert chosen.error == pytest.approx(errors(np.bincount(chosen.rows, minlength=9)[:, None])[0])
    assert chosen.error < 1.1 * errors(every.T).min()


def test_chosen_rows_beat_chance_on_real_labels():
    table = cm.datasets.weather().dropna()
    inputs, y = table[["temp", "dewp", "wind_speed"]], table["humid"].to_numpy()
    z = cm.features.polynomial(1)((inputs - inputs.mean()) / inputs.std())
    best, rng = z @ np.linalg.lstsq(z, y)[0], np.random.default_rng(0)

    def excess(rows):
        return np.square(z @ np.linalg.lstsq(z[rows], y[rows])[0] - best).mean()

    problem = cm.DualDistribution.linear(z, np.ones(len(z)), 50)
    choices = [problem.select(seed).rows for seed in range(5)]
    assert all(len(rows) == 50 and (np.diff(rows) > 0).all() for rows in choices)
    assert_allclose(problem.select(0).rows, choices[0])
    by_chance = np.mean([excess(rng.choice(len(z), 50, replace=False)) for _ in range(100)])
    assert np.mean(list(map(excess, choices))) < 0.75 * by_chance


def test_every_row_may_be_chosen_but_no_more():
    assert cm.DualDistribution.linear(Z, TEST, 9).select().rows.tolist() == list(range(9))
    with pytest.raises(cm.InputError, match="only 9 rows"):
        cm.DualDistribution.linear(Z, TEST, 10).select()


def test_from_samples_chooses_rows_of_the_sample():
    sample, line = np.random.default_rng(0).normal(size=300), cm.features.polynomial(1)
    expected = cm.DualDistribution.linear(line(sample), np.ones(300), 20).select().rows
    assert_allclose(cm.DualDistribution.from_samples(sample, line, 20).select().rows, expected)


def test_what_select_cannot_do_is_refused():
    problem = cm.DualDistribution.linear(Z, TEST, 4)
    with pytest.raises(cm.InputError, match="Constraints"):
        problem.subject_to(problem.p <= 0.5).select()
    with pytest.raises(cm.InputError, match="linear regression"):
        cm.DualDistribution.from_errors(sum, 3, 2).select()
    with pytest.raises(cm.InputError, match="below 1"):
        problem.replace(misfit=1)


def test_a_sample_without_replacement_repeats_no_point():
    solution = cm.DualDistribution.linear(np.eye(4), [4, 3, 2, 1], 6).solve()
    assert sorted(solution.sample(4, 0, replace=False)) == [0, 1, 2, 3]
    with pytest.raises(cm.InputError, match="distinct"):
        solution.sample(5, replace=False)


def test_least_squares_has_its_own_error():
    problem = cm.DualDistribution.linear(Z, TEST, 4, learner="minimum_norm", misfit=0)
    chosen = problem.select()
    [exact] = problem.expected.model.errors(np.bincount(chosen.rows, minlength=9)[:, None])
    assert chosen.error == pytest.approx(exact, rel=1e-3)
