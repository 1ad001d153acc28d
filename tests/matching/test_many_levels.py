"""Terms with so many levels that the Hessian is never formed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.matching.solvers.implicit import ImplicitCurvature
from tests.matching.oracles import Case, planted
from tests.matching.problems import DISTANCES


def ratings(rows, tie, **options):
    """Users and items with long tails, beside a narrow term and a mean."""
    rng = np.random.default_rng(0)
    taste = rng.random(rows)
    train = pd.DataFrame(
        {
            "user": 7 * (4000 * taste**2).astype(int),
            "item": (1500 * np.where(rng.random(rows) < tie, taste, rng.random(rows)) ** 2).astype(
                int
            ),
            "day": rng.integers(7, size=rows),
            "x": rng.normal(size=rows) + taste,
        }
    )
    margins = {
        name: dict.fromkeys(np.unique(train[name]).tolist(), 1) for name in ("user", "item", "day")
    }
    return Case(train, margins | {"x": 0.0}, **options)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("tie", [0, 0.98])
@pytest.mark.parametrize(
    "options",
    [{"bounds": None}, {"bounds": (0.6, 1.5)}, {"term_strengths": {"item": 50, "x": 1}}],
    ids=str,
)
def test_a_planted_optimum(options, tie, distance):
    case, weights = planted(ratings(80_000, tie, distance=distance, **options), spread=0.15)
    assert_allclose(case.problem().solve().weights, weights, atol=1e-6)


def test_bands_on_groups_that_share_no_items(monkeypatch):
    """One group's users ask for more than its items do, so the least band makes up the gap."""
    rng = np.random.default_rng(0)
    group = rng.integers(10, size=40_000)
    train = pd.DataFrame({"user": group * 200, "item": group * 50})
    train += rng.integers([200, 50], size=train.shape)
    masses = pd.Series(rng.uniform(0.3, 2, len(train)))
    users, items = (
        (masses * (1 + lift * (group == 0))).groupby(train[name]).sum()
        for name, lift in (("user", 0.2), ("item", 0))
    )
    solve, allowed = ImplicitCurvature.solve, iter(range(500))

    def counted(*given):
        assert next(allowed, None) is not None, "The levels come to rest one at a time."
        return solve(*given)

    monkeypatch.setattr(ImplicitCurvature, "solve", counted)
    with pytest.raises(cm.InfeasibleError) as caught:
        cm.match(train, {"user": users.to_dict(), "item": items.to_dict()})
    gap = users[:200].sum() / users.sum() - items[:50].sum() / items.sum()
    assert caught.value.remedy.within == pytest.approx(gap / 250, rel=0.01)


def test_what_is_printed_stays_short():
    train = pd.DataFrame({"id": np.arange(500_000), "g": np.arange(500_000) % 2})
    solution = cm.match(train, train[::3], [cm.Levels("id", strength=1), "g"])
    assert len(repr(solution)) < 1000
    for target in {"id": dict.fromkeys(range(1000), 1)}, train + 250_000:
        with pytest.raises(cm.CvxmatchError) as caught:
            cm.match(train, target, [cm.Levels("id")])
        assert len(str(caught.value)) < 1000
