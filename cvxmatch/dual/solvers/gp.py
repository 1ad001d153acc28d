"""The CVXPY route: a sequence of geometric programs, each anchored at the last one's answer."""

from __future__ import annotations

import itertools
import math

import cvxpy as cp
import numpy as np
from scipy.special import gammaln

from ...core import conic
from ...core.arrays import Floats, Integers
from ...core.errors import CvxmatchError, InputError
from ...core.history import History
from ..declaring import Constrained
from ..formulation import geometric_program
from ..regions import Simplex

_SMALL = 1e-3


class Posynomial:
    """The expected error as a sum of monomials, which shares no code with the fast path."""

    def __init__(self, counts: Integers, errors: Floats, region: Simplex) -> None:
        self.counts, self.region = counts.T.astype(float), region
        # On the simplex a constant changes nothing, and taking most of it off lengthens the steps.
        self.constant = errors.min() - 0.01 * abs(errors.min())
        ways = gammaln(self.counts.sum(axis=1) + 1) - gammaln(self.counts + 1).sum(axis=1)
        with np.errstate(divide="ignore"):
            self._logs = ways + np.log(errors - self.constant)
        none = np.zeros((0, len(counts)))
        self.linear = region.linear() if isinstance(region, Constrained) else (none, none)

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
        if self.allows(p) or not isinstance(self.region, Constrained):
            return p
        try:
            moved: Floats = self.region.project(p) * (p > 0)
        except CvxmatchError:  # A wild trial can defeat the solver, and is then only passed over.
            return p
        return moved / float(moved.sum()) if moved.any() else p

    def program(self, anchor: Floats, u: cp.Variable, faint: float = 1e-30) -> cp.Problem:
        """The geometric program on the points where the anchor is positive."""
        terms, drawn = self.terms(anchor), anchor > 0
        # Each point keeps its larger terms, however rare it is, or it would grow without bound.
        holding = self.counts[:, drawn] > 0
        largest = (terms[:, None] * holding).max(axis=0)
        kept = (holding & (terms[:, None] > faint * largest)).any(axis=1)
        unequal, equal = (rows[:, drawn] for rows in self.linear)
        return geometric_program(
            u, anchor[drawn], self.counts[kept][:, drawn], terms[kept], unequal, equal
        )


def check_solver(solver: str | None) -> None:
    """Refuse a solver that cannot take a geometric program."""
    for name in conic.solvers(solver):
        interface = cp.reductions.solvers.defines.SOLVER_MAP_CONIC.get(name)
        if interface is None or cp.ExpCone not in interface.SUPPORTED_CONSTRAINTS:
            raise InputError(f"{name} has no exponential cones. Use CLARABEL, ECOS or SCS.")


def gp(
    f: Posynomial,
    start: Floats,
    enough: float,
    history: History,
    max_iter: int = 200,
    solver: str | None = None,
) -> Floats:
    """Solve, renormalise and anchor again, until the error is low enough or stops falling."""
    p, value, previous = start, f(start), start
    for _ in range(max_iter):
        history.add(value, math.nan, 0.0)
        if value <= enough or not f.terms(p).any():
            break
        moved = _solve(f, p, solver)
        # Steps zigzag, so the path over the last two is extended as well.
        best = _mend_support(f, _extend(f, previous, _extend(f, p, moved)))
        previous, p, drop, value = p, best, value - f(best), f(best)
        if drop <= 1e-9 * abs(value):
            break
    return p


def _solve(f: Posynomial, anchor: Floats, solver: str | None) -> Floats:
    """The next anchor. Faint terms slow a solver, or derail it; leaving out too many misleads."""
    u = cp.Variable(np.count_nonzero(anchor), pos=True)
    # On these programs ECOS is the fastest, where it is installed.
    names = sorted(conic.solvers(solver), key=lambda name: name != "ECOS")
    for name, faint in itertools.product(names, (1e-7, 1e-11, 1e-4)):
        # An anchor need only be lower than the last, so SCS is spared its slow last digits.
        limit = 1000 if name == "SCS" else None
        for attempt in conic.attempts(f.program(anchor, u, faint), name, limit, gp=True):
            if attempt.solved and np.isfinite(u.value).all():
                p = anchor.copy()
                p[anchor > 0] *= u.value
                p = f.repair(p / p.sum())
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
        trial /= trial.sum()
        trial = f.repair(trial)
        if not f.allows(trial) or f(trial) >= f(best):
            break
        best = trial
    return best


def _mend_support(f: Posynomial, p: Floats) -> Floats:
    """A geometric program never reaches 0, nor leaves it. So try each small point both ways."""
    for point in np.flatnonzero(p < _SMALL):
        for share in (0, _SMALL, _SMALL / 30):
            trial = p.copy()
            trial[point] = share
            trial = f.repair(trial / trial.sum())
            if f.allows(trial) and f(trial) < f(p):
                p = trial
    return p
