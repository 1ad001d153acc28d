"""Right answers, worked out from the problem's formula with none of the package's code."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import xlogy

import cvxmatch as cm

# Each distance φ, its derivative, and the inverse of that.
DISTANCE = {"quadratic": lambda r: (r - 1) ** 2 / 2, "entropy": lambda r: xlogy(r, r) - r + 1}
SLOPE = {"quadratic": lambda r: r - 1, "entropy": np.log}
RATIO = {"quadratic": lambda u: 1 + u, "entropy": np.exp}


@dataclass(frozen=True)
class Case:
    """A problem with margins for a target. A tuple of columns is a cross; a number is a mean."""

    train: pd.DataFrame
    margins: dict
    distance: str = "quadratic"
    bounds: tuple | None = (0, None)
    base_weights: np.ndarray | None = None
    total: float | str | None = None
    strength: float | None = None
    term_strengths: dict = field(default_factory=dict)

    def problem(self):
        """The same problem, stated to the package."""
        on = [self._term(key) for key in self.margins] if self.term_strengths else None
        names = ("distance", "bounds", "base_weights", "total", "strength")
        options = {name: getattr(self, name) for name in names}
        return cm.Matching(self.train, self.margins, on, **options)

    def _term(self, key):
        options = {"strength": self.term_strengths[key]} if key in self.term_strengths else {}
        if isinstance(key, tuple):
            return cm.Cross(*key, **options)
        return (cm.Levels if isinstance(self.margins[key], dict) else cm.Mean)(key, **options)

    @cached_property
    def given(self):
        """The base weights, as given."""
        return np.ones(len(self.train)) if self.base_weights is None else self.base_weights

    @cached_property
    def base(self):
        """The base weights, rescaled to the total."""
        if self.total in (None, "free"):
            return self.given
        return self.given * self.total / self.given.sum()

    @cached_property
    def limits(self):
        """The least and the greatest weight of each row."""
        lower, upper = self.bounds or (None, None)
        if lower is None:
            lower = 0 if self.distance == "entropy" else -np.inf
        return lower * self.given, (np.inf if upper is None else upper) * self.given

    def moments(self, column):
        """A column's base-weighted mean and standard deviation."""
        values = self.train[column].to_numpy(dtype=float)
        mean = np.average(values, weights=self.given)
        return mean, np.sqrt(np.average((values - mean) ** 2, weights=self.given))

    def block(self, key):
        """One term's rows of F, and their targets."""
        wanted, rows = self.margins[key], len(self.train)
        if not isinstance(wanted, dict):
            mean, deviation = self.moments(key)
            standardised = (self.train[key].to_numpy() - mean) / deviation
            return sparse.csr_array(standardised[None]), np.array([(wanted - mean) / deviation])
        if isinstance(key, tuple):
            values = pd.MultiIndex.from_frame(self.train[list(key)])
        else:
            values = self.train[key]
        codes = pd.Index(list(wanted)).get_indexer(values)
        indicators = sparse.csr_array((np.ones(rows), (codes, range(rows))), (len(wanted), rows))
        shares = np.array(list(wanted.values()), dtype=float)
        return indicators, shares / shares.sum()

    def softness(self, key):
        """1 / (strength · T) for a term with T statistics, which is 0 for a hard one."""
        wanted = self.margins[key]
        strength = self.term_strengths.get(key, self.strength) or np.inf
        return 1 / (strength * (len(wanted) if isinstance(wanted, dict) else 1))

    @cached_property
    def system(self):
        """F, ν and each statistic's softness. A fixed total is one more hard statistic."""
        parts = [(*self.block(key), self.softness(key)) for key in self.margins]
        if self.total != "free":
            parts.append((sparse.csr_array(np.ones((1, len(self.train)))), np.ones(1), 0.0))
        blocks, targets, softness = zip(*parts, strict=True)
        sizes = [len(target) for target in targets]
        return sparse.vstack(blocks).tocsr(), np.concatenate(targets), np.repeat(softness, sizes)

    def residual(self, weights):
        F, target, _ = self.system
        return target - F @ weights / self.base.sum()

    def objective(self, weights):
        softness = self.system[2]
        soft = softness > 0
        distance = np.average(DISTANCE[self.distance](weights / self.base), weights=self.base)
        return distance + np.sum(self.residual(weights)[soft] ** 2 / softness[soft]) / 2

    def implied(self, scores):
        """The weights that minimise the Lagrangian, given the scores u = Fᵀμ."""
        return np.clip(self.base * RATIO[self.distance](scores), *self.limits)


def closed_form(case):
    """The optimum for the quadratic distance without bounds, from one linear system."""
    F, _, softness = case.system
    F = F.toarray()
    hessian = (F * case.base) @ F.T / case.base.sum() + np.diag(softness)
    multipliers = np.linalg.lstsq(hessian, case.residual(case.base), rcond=1e-12)[0]
    return case.base * (1 + multipliers @ F)


def planted(case, spread=0.25, seed=0):
    """Draw multipliers, and work backwards to the margins that make their weights optimal."""
    rng = np.random.default_rng(seed)
    blocks, multipliers = {key: case.block(key)[0] for key in case.margins}, {}
    for key, block in blocks.items():
        drawn = rng.normal(0, spread, block.shape[0])
        multipliers[key] = drawn - drawn.mean() if len(drawn) > 1 else drawn
    scores = sum(block.T @ multipliers[key] for key, block in blocks.items())
    total = case.base.sum()
    shift = brentq(lambda u: case.implied(scores + u).sum() - total, -20, 20, xtol=1e-15)
    weights = case.implied(scores + shift)
    statistics = [
        block @ weights / total + case.softness(key) * multipliers[key]
        for key, block in blocks.items()
    ]
    return aimed_at(case, np.concatenate(statistics)), weights


def aimed_at(case, statistics):
    """The case with a new ν."""
    values, margins = iter(statistics.tolist()), {}
    for key, wanted in case.margins.items():
        if isinstance(wanted, dict):
            margins[key] = {level: next(values) for level in wanted}
        else:
            mean, deviation = case.moments(key)
            margins[key] = mean + deviation * next(values)
    return replace(case, margins=margins)


def assert_optimal(case, weights, tol=1e-6):
    """Check the Karush–Kuhn–Tucker conditions, which suffice because the problem is convex."""
    F, target, softness = case.system
    lower, upper = case.limits
    hard, residual = softness == 0, case.residual(weights)
    assert np.all((lower <= weights) & (weights <= upper))
    np.testing.assert_allclose(residual[hard], 0, atol=tol / 100)

    # A soft multiplier is proportional to its miss. The hard ones are fitted on unclipped rows.
    scores = F[~hard].T @ (residual[~hard] / softness[~hard])
    free = np.flatnonzero((weights > lower + tol) & (weights < upper - tol))[:5000]
    slopes = SLOPE[case.distance](weights[free] / case.base[free])
    design = F[hard][:, free].toarray().T
    scores += F[hard].T @ np.linalg.lstsq(design, slopes - scores[free], rcond=1e-10)[0]

    # No finite multiplier empties a level under the entropy distance.
    emptied = F[hard & (target == 0)].sum(axis=0) > 0
    scores[emptied & (lower == 0)] = -np.inf
    np.testing.assert_allclose(weights, case.implied(scores), rtol=tol, atol=tol)


def post_stratified(train_cells, target_cells):
    """The optimum for one hard term: each cell's target share over its training share."""
    cells = pd.Series(train_cells)
    wanted = pd.Series(target_cells).value_counts(normalize=True)
    return (cells.map(wanted).fillna(0) / cells.map(cells.value_counts(normalize=True))).to_numpy()


def rake(case, tol):
    """Iterative proportional fitting, stopped once every share is within a relative `tol`."""
    blocks = [case.block(key) for key in case.margins]
    weights, total = case.base.copy(), case.base.sum()
    while max(np.abs(F @ weights / total / target - 1).max() for F, target in blocks) > tol:
        for F, target in blocks:
            weights *= F.T @ (target * total / (F @ weights))
    return weights
