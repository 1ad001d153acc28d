"""What must hold for any table."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
ON = ["g", cm.Bins("x", 4), cm.Mean("z")]
OPTIONS = st.fixed_dictionaries(
    {
        "strength": st.sampled_from([None, 0.5, 30]),
        "distance": st.sampled_from(["quadratic", "entropy"]),
    }
)


@st.composite
def tables(draw):
    """A table with ties, and positive weights on it that make a feasible target."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(8, 80))
    columns = {
        "g": rng.integers(3, size=rows),
        "x": rng.normal(size=rows).round(draw(st.integers(0, 2))),
    }
    return pd.DataFrame(columns | {"z": rng.normal(size=rows), "t": rng.uniform(0.2, 3, rows)})


def weights(train, target, options):
    return cm.match(train, target, ON, target_weights="t", **options).weights


@quick
@given(tables(), OPTIONS, st.sampled_from([1e-9, 0.3, 1e12]), st.integers(-5, 5))
def test_order_names_and_units_change_nothing(table, options, unit, origin):
    order = np.argsort(table["t"].to_numpy())
    other = table.iloc[order].assign(
        g=lambda t: t["g"].map({0: "z", 1: "y", 2: "x"}),
        x=lambda t: (t["x"] + origin) * unit,
        z=lambda t: (t["z"] + origin) * unit,
    )
    assert_allclose(
        weights(other, other, options), weights(table, table, options)[order], atol=1e-6
    )


@quick
@given(tables(), OPTIONS, st.integers(2, 3))
def test_repeating_every_row_changes_nothing(table, options, times):
    repeated = weights(pd.concat([table] * times), table, options)
    assert_allclose(repeated, np.tile(weights(table, table, options), times), atol=1e-6)


@quick
@given(tables(), OPTIONS, st.floats(0.01, 100), st.floats(1, 100))
def test_more_strength_never_leaves_more_mismatch(table, options, strength, factor):
    def mismatch(strength):
        problem = cm.Matching(
            table, table, ON, target_weights="t", **options | {"strength": strength}
        )
        solution = problem.solve()
        F, nu, _ = problem.arrays()
        levels = solution.balance().groupby("term")["train"].transform("size").to_numpy()
        return levels @ (F @ solution.weights / len(table) - nu) ** 2

    assert mismatch(strength * factor) <= mismatch(strength) + 1e-10
