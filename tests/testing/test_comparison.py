"""`compare`, on each of the three problems."""

import pytest

import cvxmatch as cm
from cvxmatch.core.convex.solvers import installed


@pytest.mark.parametrize(
    ("kind", "exact"),
    [
        ("bounded", ["newton", "jacobi", "reduced"]),
        ("dual", ["newton", "multiplicative"]),
        ("density", ["interior"]),
    ],
)
def test_every_route_agrees(kind, exact):
    table = cm.compare(cm.testing.instances(kind)[0].problem)
    rows = table[table["method"].isin(exact) | (table["solver"] != "")]
    assert len(rows) == len(exact) + len(installed())
    assert rows["ok"].all()
    assert rows["distance"].max() < 1e-3
    assert rows["objective"].max() == pytest.approx(rows["objective"].min(), rel=1e-6)


def test_a_failure_is_a_row():
    table = cm.compare(cm.testing.instances("hard")[-1].problem)
    assert not table["ok"].any()
    assert table["error"].str.contains("coordinate 0").all()


def test_only_methods_that_apply_are_run():
    p = cm.testing.instances("hard")[0].problem
    assert set(cm.compare(p.subject_to(p.weights <= 9))["method"]) == {"rows", "cvxpy"}
