"""Each entry of the table of atoms, against CVXPY's own values and against differences."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from cvxmatch.matching.constraints.variables import Weights
from cvxmatch.matching.rows.atoms import ATOMS
from cvxmatch.matching.rows.conversion import convert
from cvxmatch.matching.rows.ratios import best_ratios
from tests.fuzz.rows import INCREASING, OF_ANY, OF_POSITIVE

N, NO_TAU = 40, np.zeros(0)
C = np.random.default_rng(0).lognormal(0, 0.3, N)
FORMS = {
    **{name: lambda x, f=f: f(x, C) for name, f in OF_POSITIVE.items()},
    **{f"{name} of a difference": lambda x, f=f: f(x - C) for name, f in OF_ANY.items()},
    **{f"{name} of abs": lambda x, f=f: f(cp.abs(x - C)) for name, f in INCREASING.items()},
}


def function_of(form):
    return convert(form(Weights(N)), lambda leaf: 1.0).function


def test_every_atom_in_the_table_is_tried():
    used = {kind for form in FORMS.values() for kind in form(cp.Variable(N)).atoms()}
    assert all(any(issubclass(kind, atom) for kind in used) for atom in ATOMS)


@pytest.mark.parametrize("name", FORMS)
def test_values_and_derivatives(name):
    r, h = np.random.default_rng(1).uniform(0.05, 4, N), 1e-4
    below, here, above = (FORMS[name](cp.Constant(r + step)).value for step in (-h, 0, h))
    value, slope, curvature = function_of(FORMS[name]).jet(r, NO_TAU)
    assert_allclose(value, here, rtol=1e-12, atol=1e-14)
    assert_allclose(slope, (above - below) / (2 * h), rtol=1e-5, atol=1e-8)
    assert_allclose(curvature, (above - 2 * here + below) / h**2, rtol=1e-3, atol=1e-5)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(list(FORMS)), st.sampled_from(list(FORMS)), st.floats(-5, 5))
def test_no_ratio_beats_the_best(one, other, score):
    f = function_of(FORMS[one]) + function_of(FORMS[other])
    with np.errstate(all="ignore"):
        best = best_ratios(f, NO_TAU, np.full(N, score), (0.01, 6.0), 1.0)[0]
    for row in range(3):

        def cost(r, row=row):
            return f.jet(np.full(N, r), NO_TAU).value[row] - score * r

        found = minimize_scalar(cost, bounds=(0.01, 6), options={"xatol": 1e-10})
        assert cost(best[row]) <= found.fun + 1e-10
