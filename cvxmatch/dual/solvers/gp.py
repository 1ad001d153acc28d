"""The CVXPY route: a sequence of geometric programs, each anchored at the last one's answer."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import cvxpy as cp
import numpy as np
from scipy.special import gammaln

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import Simplex, normalised
from ...core.convex.solvers import attempts, installed
from ..formulation import condensed_constraints, monomials
from ..objectives import Polynomial
from ..program import DualResult, Program
from .restarts import with_restarts
from .slsqp import slsqp

_Parts = tuple[cp.Expression, list[cp.Constraint]]
_SMALL = 1e-3


def run(program: Program, control: Control) -> Iterator[DualResult]:
    """The sequence from one start after another. Newton's method has no part in it."""
    f = Posynomial(program.error.polynomial(control), program.region)
    return with_restarts(program, control, lambda p, enough: gp(f, p, enough, control), slsqp)


class Posynomial:
    """The expected error as a sum of monomials, with the linear constraints on p."""

    def __init__(self, polynomial: Polynomial, region: Simplex) -> None:
        self.counts, errors = polynomial.lattice.counts[-1].T.astype(float), polynomial.errors
        # Taking most of the least error out of the terms lengthens the steps.
        self.constant = errors.min() - 0.01 * (abs(errors.min()) or errors.max() or 1)
        ways = gammaln(self.counts.sum(axis=1) + 1) - gammaln(self.counts + 1).sum(axis=1)
        self._logs = ways + np.log(errors - self.constant)
        self.region, self.linear = region, region.linear_rows()

    def terms(self, p: Floats) -> Floats:
        """Each monomial at p."""
        terms: Floats = np.exp(self._logs + self.counts @ np.log(np.maximum(p, 1e-300)))
        return terms

    def __call__(self, p: Floats) -> float:
        return float(self.terms(p).sum() + self.constant)

    def allows(self, p: Floats) -> bool:
        """Whether p meets the linear constraints."""
        unequal, equal = self.linear
        return bool((unequal @ p <= 1e-10).all() and (abs(equal @ p) <= 1e-10).all())

    def repair(self, p: Floats) -> Floats:
        """p, or the nearest distribution on the same points that meets the constraints."""
        return p if self.allows(p) else normalised(self.region.project(p) * (p > 0))

    def parts(self, anchor: Floats, u: cp.Variable, faint: float, unit: float) -> _Parts:
        """The monomials and constraints of a geometric program, where the anchor is positive.

        Args:
            faint: Terms that are this much smaller than others are left out.
            unit: What the terms are divided by.
        """
        terms, drawn = self.terms(anchor), anchor > 0
        # Each point keeps its larger terms, however rare it is, or it would grow without bound.
        holding = self.counts[:, drawn] > 0
        largest = (terms[:, None] * holding).max(axis=0)
        kept = (holding & (terms[:, None] > faint * largest)).any(axis=1)
        unequal, equal = (rows[:, drawn] for rows in self.linear)
        constraints = condensed_constraints(u, anchor[drawn], unequal, equal)
        return monomials(u, self.counts[kept][:, drawn], terms[kept] / unit), constraints


def gp(f: Posynomial, start: Floats, enough: float, control: Control) -> Floats:
    """Solve, renormalise and anchor again, until the error is low enough or stops falling."""
    p, value, previous = start, f(start), start
    for step in control.steps(200):
        control.record(value)
        if step and value <= enough:
            break
        moved = _solve(f, p, control)
        # Steps zigzag, so the path over the last two is extended as well.
        best = _adjust_support(f, _extend(f, previous, _extend(f, p, moved)))
        previous, p, drop, value = p, best, value - f(best), f(best)
        if drop <= 1e-9 * abs(value):
            break
    return p


def _solve(f: Posynomial, anchor: Floats, control: Control) -> Floats:
    """The next anchor. Faint terms slow a solver, or derail it; leaving out too many misleads."""
    u = cp.Variable(np.count_nonzero(anchor), pos=True)
    # On these programs ECOS is the fastest, where it is installed.
    names = sorted(installed(), key=lambda name: name != "ECOS")
    if control.solver or control.solver_options:
        names = [control.solver or installed()[0]]
    for name, faint in itertools.product(names, (1e-7, 1e-11, 1e-4)):
        # An anchor need only be lower than the last, so SCS is spared its slow last digits.
        limit = 1000 if name == "SCS" else None
        inner = control.inner(solver=name, solver_options=control.solver_options, max_iter=limit)
        terms, constraints = f.parts(anchor, u, faint, unit=float(f.terms(anchor).sum()))
        # The exponential of the sum has the same minimum, and solvers reach it sooner.
        problem = cp.Problem(cp.Minimize(cp.prod(cp.exp(terms))), constraints)
        for attempt in attempts(problem, inner, gp=True):
            if attempt.solved:
                p = anchor.copy()
                p[anchor > 0] *= u.value
                p = f.repair(normalised(p))
                if f.allows(p) and f(p) <= f(anchor) + 1e-9 * abs(f(anchor)):
                    return p
    return anchor


def _extend(f: Posynomial, before: Floats, after: Floats) -> Floats:
    """Double a step, in logarithms, while the error falls."""
    drawn, best = (before > 0) & (after > 0), after
    step = np.log(after[drawn] / before[drawn])
    for length in 2.0 ** np.arange(-2, 10):
        trial = after.copy()
        trial[drawn] *= np.exp(np.clip(length * step, -30, 30))
        trial = f.repair(normalised(trial))
        if not f.allows(trial) or f(trial) >= f(best):
            break
        best = trial
    return best


def _adjust_support(f: Posynomial, p: Floats) -> Floats:
    """A geometric program never reaches 0, nor leaves it. So try each small point both ways."""
    for point in np.flatnonzero(p < _SMALL):
        for share in (0, _SMALL, _SMALL / 30):
            trial = p.copy()
            trial[point] = share
            trial = f.repair(normalised(trial))
            if f.allows(trial) and f(trial) < f(p):
                p = trial
    return p
