"""A support vector classifier that asks for wider margins where unlabelled data is dense."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core import checks
from ..core.arrays import Array, Floats, stretches
from ..core.errors import InputError
from ..density.basis import MOST_ROWS, Bandwidth
from ..density.classes import Bumps
from ..density.kernels import exponents
from ..density.problem import TargetedDensity
from ..tables.pairing import check_row_order
from ..tables.table import TableLike
from .margin_dual import MarginDual


class DensityMarginClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian-kernel SVM, without an intercept, in which each point has its own margin:

        minimise  ½ ‖w‖² + C Σ max(ρ_i − y_i ⟨w, φ(x_i)⟩, 0),   where ρ_i ∝ E κ(x_i, ·).

    The expectation is under a `TargetedDensity` of all the inputs, labelled or not, and the margins
    are scaled to a mean of 1. Several classes are fitted one against the rest.

    Args:
        C: The cost of falling short of a margin.
        bandwidth: The kernel's width, in the data's units. "auto" is each column's standard
            deviation times √(columns / 2), which is scikit-learn's `gamma="scale"`.
        margins: "density", or "equal" for a plain SVM.
        n_functions: How many of the labelled points' kernels the density is targeted at.
        max_unlabeled: The density is fitted to a random subset of at most so many rows.
        random_state: A seed or a NumPy generator, for those two subsets.

    Attributes:
        margins_: ρ.
        dual_coef_: y β, a row for each classifier.
        certificates_: For each classifier, its primal value against its dual.

    >>> import cvxmatch as cm
    >>> model = cm.DensityMarginClassifier().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5], [4.2]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        C: float = 1.0,
        bandwidth: Bandwidth = "auto",
        margins: Literal["density", "equal"] = "density",
        n_functions: int = 200,
        max_unlabeled: int = 2000,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.C = C
        self.bandwidth = bandwidth
        self.margins = margins
        self.n_functions = n_functions
        self.max_unlabeled = max_unlabeled
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike, X_unlabeled: TableLike | None = None) -> Self:
        """Fit to labelled rows, with any unlabelled ones to shape the margins.

        Args:
            X: The labelled inputs.
            y: Their classes.
            X_unlabeled: More inputs, with the same columns.

        Returns:
            This estimator.

        Raises:
            InputError: There is one class, there are too many rows, or an option cannot be used.
            ConvergenceError: A fit could not be certified.
        """
        check_row_order(y, X, "y", "X")
        x, y = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("There is only one class, so there is nothing to separate.")
        if len(x) > MOST_ROWS:
            raise InputError(
                f"{len(x):,} labelled rows are past the limit of {MOST_ROWS:,}. Use sklearn's SVC."
            )
        inputs = x if X_unlabeled is None else np.vstack([x, self._inputs(X_unlabeled)])
        self.bandwidth_, self.support_vectors_ = self._widths(inputs), x
        by_density = checks.choice("margins", self.margins, ("density", "equal")) == "density"
        self.margins_ = self._density_margins(x, inputs) if by_density else np.ones(len(x))

        kernel, cap = np.exp(exponents(x, x, self.bandwidth_)), checks.amount("C", self.C)
        chosen = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        signs = np.array([np.where(labels == one, 1.0, -1.0) for one in chosen])
        fitted = [MarginDual(kernel * np.outer(s, s), self.margins_, cap).solve() for s in signs]
        self.dual_coef_ = signs * [beta for beta, _ in fitted]
        self.certificates_ = [certificate for _, certificate in fitted]
        return self

    def decision_function(self, X: TableLike) -> Floats:
        """The scores ⟨w, φ(x)⟩.

        Args:
            X: Inputs, with the columns that `fit` was given.

        Returns:
            A score for each row; with several classes, for each class too.

        Raises:
            ValueError: X has other columns, or `fit` has not been called.
        """
        check_is_fitted(self)
        x, centres = self._inputs(X), self.support_vectors_
        blocks = (exponents(x[some], centres, self.bandwidth_) for some in stretches(len(x), 500))
        scores = np.vstack([np.exp(block) @ self.dual_coef_.T for block in blocks])
        return scores if len(self.classes_) > 2 else scores[:, 0]

    def predict(self, X: TableLike) -> Array:
        """The class with the highest score.

        Args:
            X: Inputs, with the columns that `fit` was given.

        Returns:
            A class for each row.

        Raises:
            ValueError: X has other columns, or `fit` has not been called.
        """
        scores = self.decision_function(X)
        best = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
        return np.asarray(self.classes_[best])

    def _inputs(self, X: TableLike) -> Floats:
        return np.asarray(validate_data(self, X, dtype=float, reset=False))

    def _widths(self, inputs: Floats) -> Floats:
        d = inputs.shape[1]
        if isinstance(self.bandwidth, str):
            checks.choice("bandwidth", self.bandwidth, ["auto"])
            widths: Floats = np.where(
                np.ptp(inputs, axis=0), inputs.std(axis=0) * np.sqrt(d / 2), 1.0
            )
            return widths
        return checks.widths("bandwidth", self.bandwidth, d)

    def _density_margins(self, x: Floats, inputs: Floats) -> Floats:
        rng = np.random.default_rng(self.random_state)

        def at_most(rows: Floats, count: int) -> Floats:
            return rows if len(rows) <= count else rng.choice(rows, count, replace=False)

        inputs = at_most(inputs, checks.count("max_unlabeled", self.max_unlabeled, 2, MOST_ROWS))
        if not (varying := np.ptp(inputs, axis=0) > 0).any():
            return np.ones(len(x))

        def kernels(rows: Floats) -> Bumps:
            return Bumps(rows[:, varying], np.tile(self.bandwidth_[varying], (len(rows), 1)))

        targets = kernels(at_most(x, checks.count("n_functions", self.n_functions, least=0)))
        self.density_ = TargetedDensity(inputs[:, varying], targets).solve()
        margins = self.density_.expect(kernels(x))
        return margins / float(margins.mean())
