"""Choosing k rows, against brute force and an integer program written here."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, milp

import cvxmatch as cm
from tests.matching.problems import shifted
from tests.matching.test_kernels import TARGET, TRAIN


def indicators(case):
    F = np.vstack(
        [
            case.train[name].to_numpy() == np.array(list(m))[:, None]
            for name, m in case.margins.items()
        ]
    )
    return 1.0 * F, np.concatenate([list(m.values()) for m in case.margins.values()])


@pytest.mark.parametrize("seed", range(25))
def test_within_a_row_wherever_an_integer_program_is(seed):
    rows, k = [(30, 18), (60, 30), (150, 90), (400, 230), (120, 12)][seed % 5]
    case = shifted(rows, (3, 4, 5, 2, 6), shift=0.35, seed=seed)
    F, target = indicators(case)
    limits = [
        LinearConstraint(F, k * target - 1, k * target + 1),
        LinearConstraint(np.ones(rows), k, k),
    ]
    is_possible = milp(np.zeros(rows), integrality=1, bounds=(0, 1), constraints=limits).success
    chosen = case.problem().select(k, random_state=seed)
    assert len(set(chosen.rows)) == k
    assert (abs(F[:, chosen.rows].sum(axis=1) - k * target).max() <= 1) == is_possible
    assert_allclose(chosen.balance()["weighted"], F[:, chosen.rows].mean(axis=1))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 12), st.floats(0, 1.5), st.integers(0, 2))
def test_the_bound_holds_for_every_choice(seed, k, shift, means):
    case = shifted(12, (2, 3), means, shift, seed)
    problem = cm.Matching(case.train, case.margins)
    F, target, _ = problem.arrays()
    sizes = [case.train[f"c{j}"].nunique() for j in range(2)]
    importance = np.repeat([*sizes, 1], [2, 3, means])
    F = F.toarray()
    least = min(
        importance @ (F[:, rows].mean(axis=1) - target) ** 2
        for rows in itertools.combinations(range(12), k)
    )
    chosen = problem.select(k, random_state=0)
    assert chosen.mismatch == pytest.approx(
        importance @ (F[:, chosen.rows].mean(axis=1) - target) ** 2
    )
    assert chosen.bound <= least + 1e-12
    assert not chosen.optimal or chosen.mismatch == pytest.approx(least)


def test_a_seed_gives_the_same_rows_and_the_bound_can_be_met():
    problem = shifted(5000, (5, 6, 7)).problem()
    one, same, other = (problem.select(200, random_state=seed) for seed in (0, 0, 1))
    assert one.rows.tolist() == same.rows.tolist() == sorted(one.rows) != other.rows.tolist()
    assert one.optimal
    assert "optimal" in repr(one)


def test_a_kernel_chooses_far_better_than_a_weighted_draw():
    problem = cm.Matching(TRAIN, TARGET, [cm.Kernel(["x", "y"], bandwidth=1), "g"])
    chosen, shares = problem.select(40, random_state=0), problem.solve().weights / 500

    def mmd(rows):
        x, y = (t[["x", "y"]] / TRAIN[["x", "y"]].std(ddof=0) for t in (TRAIN.iloc[rows], TARGET))
        k = [
            np.exp(-((a.values[:, None] - b.values) ** 2).sum(2) / 2).mean()
            for a, b in [(x, x), (x, y), (y, y)]
        ]
        return (k[0] - 2 * k[1] + k[2]) ** 0.5

    draws = [mmd(np.random.default_rng(s).choice(500, 40, False, shares)) for s in range(10)]
    assert mmd(chosen.rows) < np.median(draws) / 2
    assert f"MMD {mmd(chosen.rows):.3g}" in repr(chosen)


def test_rows_of_no_weight_are_never_chosen_and_gaps_keep_their_share():
    train = TRAIN.assign(g=TRAIN["g"].mask(TRAIN.index % 5 == 0), b=TRAIN.index % 2)
    chosen = cm.Matching(train, TARGET, ["g"], base_weights="b").select(50, random_state=0)
    rows = train.iloc[chosen.rows]
    assert rows["b"].all()
    assert rows["g"].isna().sum() == 10
    assert_allclose(
        rows["g"].value_counts().sort_index(), 40 * chosen.balance()["target"][:3], atol=1
    )


def test_what_cannot_be_respected_is_refused_by_name():
    p = cm.Matching(TRAIN, TARGET, ["g"])
    for call, words in [
        (lambda: p.subject_to((p.mean("x") <= 1).set_label("cool")).select(5), "'cool'"),
        (lambda: p.penalize(p.mean("x")).select(5), "penalty 1"),
        (lambda: p.replace(bounds=(0.2, 5)).select(5), "bounds"),
        (lambda: p.select(501), "only 500 rows"),
        (lambda: p.select(0), "k must be"),
        (lambda: p.replace(train=dd.from_pandas(TRAIN, npartitions=2)).select(5), "Dask"),
    ]:
        with pytest.raises(cm.InputError, match=words):
            call()
    assert p.select(500).rows.tolist() == list(range(500))
    assert len(cm.Matching(pd.DataFrame({"a": [1, 2, 3]}), {}).select(2).rows) == 2
