"""Terms with so many levels that the Hessian is never formed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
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


def test_what_is_printed_stays_short():
    train = pd.DataFrame({"id": np.arange(500_000), "g": np.arange(500_000) % 2})
    solution = cm.match(train, train[::3], [cm.Levels("id", strength=1), "g"])
    assert len(repr(solution)) < 1000
    for target in {"id": dict.fromkeys(range(1000), 1)}, train + 250_000:
        with pytest.raises(cm.CvxmatchError) as caught:
            cm.match(train, target, [cm.Levels("id")])
        assert len(str(caught.value)) < 1000
