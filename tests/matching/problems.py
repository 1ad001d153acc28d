"""Seeded problems, and the ways of solving them, that the tests share."""

import math
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from tests.matching.oracles import Case

DISTANCES = ["quadratic", "entropy"]

# Arguments for `solve`, and how near to the optimum each weight must come.
ROUTES = [
    pytest.param({"method": "newton"}, 1e-6, id="newton"),
    pytest.param({"method": "jacobi"}, 1e-5, id="jacobi"),
    pytest.param({"method": "cvxpy"}, 1e-4, id="cvxpy"),
]
CONIC_SOLVERS = [
    "CLARABEL",
    "SCS",
    pytest.param("ECOS", marks=pytest.mark.skipif(not find_spec("ecos"), reason="not installed")),
]


def shifted(rows=200, levels=(3, 4, 2), means=0, shift=0.3, seed=0, **options):
    """Correlated normal columns and their margins after a shift.

    Columns c0, c1, … are cut into equally likely levels; x0, x1, … are matched on their means.
    """
    rng = np.random.default_rng(seed)
    normals = 0.6 * rng.standard_normal(rows) + 0.8 * rng.standard_normal(
        (len(levels) + means, rows)
    )
    train, margins = {}, {}
    for j, count in enumerate(levels):
        edges = ndtri(np.linspace(0, 1, count + 1))
        train[f"c{j}"] = np.digitize(normals[j], edges[1:-1])
        margins[f"c{j}"] = dict(enumerate(np.diff(ndtr(edges - shift)).tolist()))
    for j in range(means):
        train[f"x{j}"] = 50 + 10 * normals[len(levels) + j]
        margins[f"x{j}"] = 50 + 10 * shift
    return Case(pd.DataFrame(train), margins, **options)


def uneven(rows=200):
    """Base weights with a mean of about 2."""
    return np.random.default_rng(1).uniform(1, 3, rows)


def crossed(**options):
    """The joint cells of two columns, and a third column alone."""
    case = shifted(**options)
    first, second, third = case.margins.values()
    cells = {(i, j): first[i] * third[j] for i in first for j in third}
    return replace(case, margins={("c0", "c2"): cells, "c1": second})


def emptied(case, column, level):
    """The case with one level's target moved to zero."""
    shares = case.margins[column] | {level: 0.0}
    shares = {key: share / sum(shares.values()) for key, share in shares.items()}
    return replace(case, margins=case.margins | {column: shares})


CASES = {
    "hard": shifted(),
    "soft": shifted(strength=3),
    "means": shifted(means=2),
    "soft means": shifted(means=2, strength=3, base_weights=uneven()),
    "only means": shifted(levels=(), means=2),
    "base weights": shifted(base_weights=uneven()),
    "total": shifted(base_weights=uneven(), total=500),
    "free total": shifted(total="free"),
    "soft free total": shifted(strength=2, total="free"),
    "mixed strengths": shifted(means=1, strength=5, term_strengths={"c0": math.inf, "x0": 2}),
    "one soft term": shifted(term_strengths={"c1": 4}),
    "cross": crossed(),
    "soft cross": crossed(term_strengths={("c0", "c2"): 5}),
}
