"""A dual distribution problem as its solvers and its certificate know it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core.arrays import Floats, stretches
from ..core.control import Control
from ..core.convex.simplex import Simplex
from ..core.methods import SolverResult
from .lattice import Lattice, size
from .learners import ErrorModel
from .objectives import Expansion, LargeSampleError, Polynomial
from .proof import GlobalProof, prove
from .regression import Linear

# Numbers held at once while listing and proving: about 1.6 GB.
MOST_NUMBERS = 1.2e8
MOST_SECONDS = 600


class ExpectedError:
    """f(p), for n draws: exact where every training set can be listed, and else from random ones.

    Attributes:
        test: The test distribution.
        too_many: Why the training sets cannot be listed, if they cannot.
        is_cheap: Whether listing them, with the proof, takes no more than a few seconds.
    """

    def __init__(self, model: ErrorModel, test: Floats, n: int) -> None:
        self.model, self.test, self.n = model, test, n
        self._polynomial: Polynomial | None = None
        self._estimates: dict[bytes, tuple[float, float]] = {}
        d = len(test)
        digits = (math.lgamma(n + d) - math.lgamma(n + 1) - math.lgamma(d)) / math.log(10)
        count, numbers, seconds = f"about 1e{digits:.0f}", math.inf, math.inf
        if digits <= 12 and n <= 5000:
            count, seconds = f"{size(d, n):,}", size(d, n) * model.cost / 1e6
            # The lattice of every degree, and the matrices of the proof.
            numbers = d * size(d + 1, n) / 2 + size(d, max(n - 2, 0)) * d * d
        patience = 3 if isinstance(model, Linear) else 20  # Other learners have no quick way round.
        self.is_cheap = numbers <= MOST_NUMBERS / 5 and seconds <= patience
        self.too_many = None
        if numbers > MOST_NUMBERS or seconds > MOST_SECONDS:
            self.too_many = (
                f"{n:,} draws from {d:,} points, whose {count} training sets are past the limit "
                "for listing them"
            )

    @property
    def is_exact(self) -> bool:
        """Whether the training sets are listed, or soon could be."""
        return self.is_cheap or self._polynomial is not None

    def polynomial(self, control: Control | None = None) -> Polynomial:
        """f, from a list of every training set's error. The list is made once."""
        if self._polynomial is None:
            lattice, errors = Lattice(len(self.test), self.n), []
            counts = lattice.counts[-1]
            for some in stretches(counts.shape[1], math.ceil(1e5 / self.model.cost)):
                if control and control.out_of_time:
                    message = "The training sets were still being listed."
                    raise control.failure("newton", message, self.test.copy())
                errors.append(self.model.errors(counts[:, some]))
            self._polynomial = Polynomial(lattice, np.concatenate(errors))
        return self._polynomial

    def limit(self) -> LargeSampleError:
        """The limit of n · f / noise, for linear regression."""
        assert isinstance(self.model, Linear)
        return LargeSampleError(self.model.features, self.test)

    def estimate(self, p: Floats) -> tuple[float, float]:
        """f(p) and its standard error. Every p takes the same seed, so that they compare well."""
        if self.is_exact:
            return self.polynomial().at(p).value, 0.0
        if (known := self._estimates.get(p.tobytes())) is None:
            rng = np.random.default_rng(20140621)
            errors = self.model.draw_errors(p, self.n, 64 * self.model.draws, rng)
            known = float(errors.mean()), float(errors.std() / math.sqrt(len(errors)))
            self._estimates = dict([*list(self._estimates.items())[-8:], (p.tobytes(), known)])
        return known


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise an expected error over a region, beginning at or near a start."""

    error: ExpectedError
    region: Simplex
    start: Floats
    _proofs: dict[bytes, GlobalProof] = field(default_factory=dict)

    def prove(self, point: Expansion, branch: bool) -> GlobalProof:
        """Try the global proof at a point. It is dear, so what it finds is remembered."""
        polynomial, anywhere, key = self.error.polynomial(), self.region.is_whole, point.p.tobytes()
        known = self._proofs.get(key) or prove(polynomial, point, anywhere=anywhere, branch=False)
        if branch and not (known.proved or known.branched):
            known = prove(polynomial, point, anywhere=anywhere, branch=True)
        self._proofs[key] = known
        return known


@dataclass(frozen=True, kw_only=True)
class DualResult(SolverResult):
    """A distribution, with what the certificate needs to judge it.

    Attributes:
        objective: What was minimised: f from its "list" of training sets; its "limit", which
            needs `multipliers`; or f as random "draws" estimate it.
        reference: The best distribution that a further search found. For "list" the proof is tried
            there, and for "draws" the answer is compared with it.
    """

    objective: Literal["list", "limit", "draws"]
    reference: Floats | None = None
