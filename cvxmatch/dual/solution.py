"""A certified training distribution, and ways to use it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Floats
from ..core.errors import InputError
from ..core.history import History
from ..display import text
from .certificate import DualCertificate
from .figures import DualFigures

if TYPE_CHECKING:
    import pandas as pd

    from .problem import DualDistribution


@dataclass(frozen=True, repr=False, eq=False)
class DualSolution(DualFigures):
    """The answer to a `DualDistribution`. It prints as a short summary.

    Attributes:
        p: The probability of drawing each point. The `objective` is its expected error, or for
            "large_sample" the limit of that error times n / noise.
    """

    problem: DualDistribution
    p: Floats
    method: str
    certificate: DualCertificate
    _history: History

    @property
    def error(self) -> float:
        """The expected test error: exact where listing is cheap, else from fresh draws."""
        return self._error[0]

    @property
    def standard_error(self) -> float:
        """The standard error of `error`, which is 0 if that is exact."""
        return self._error[1]

    @cached_property
    def matched_error(self) -> float:
        """The expected test error when training data is drawn from the test distribution."""
        return self.problem.expected_error(self.problem.test_distribution)

    def table(self) -> pd.DataFrame:
        """A row for each point or cell, with its `test` and `dual` shares."""
        import pandas as pd

        shares = {"test": self.problem.test_distribution, "dual": self.p}
        return pd.DataFrame(self.problem._space.describe() | shares)

    def sample(self, n: int, random_state: Any = None) -> Array:
        """Draw inputs: the points' numbers or coordinates, or uniformly within their bins."""
        rng = np.random.default_rng(random_state)
        drawn = rng.choice(len(self.p), checks.count("n", n, least=0), p=self.p)
        return self.problem._space.sample(drawn, rng)

    def pdf(self, x: Any) -> Floats:
        """The stepwise density, for a problem made by `from_samples`."""
        return self.problem._space.pdf(self.p, x)

    def margins(self, columns: Hashable | Sequence[Hashable] | None = None) -> dict[Hashable, Any]:
        """This distribution as a `target` for `match`, on the named columns or else on 0, 1, ….

        The gain comes from drawing data from it. Reweighting a sample that is already drawn does
        not give that gain, and hurts a well-specified model.
        """
        named = columns if columns is None or isinstance(columns, list | tuple) else [columns]
        width = self.problem.points.size // self.problem.d
        if named is not None and len(named) != width:
            raise InputError(
                f"The points have {width} column{'s' * (width > 1)}, not {len(named)}."
            )
        return self.problem._space.margins(self.p, named)

    @cached_property
    def _error(self) -> tuple[float, float]:
        return self.problem._estimate(self.p)

    def __repr__(self) -> str:
        problem = self.problem
        points = problem._space.points.reshape(problem.d, -1)
        shown = np.sort(np.argsort(-self.p, kind="stable")[: text.MOST_LINES])
        rows = [
            [
                ", ".join(f"{x:.4g}" for x in points[i]),
                f"{problem.test_distribution[i]:.4f}",
                f"{self.p[i]:.4f}",
            ]
            for i in shown
        ]
        noise = f" ± {self.standard_error:.2g}" if self.standard_error else ""
        change = f" ({self.error / self.matched_error - 1:+.1%})" if self.matched_error > 0 else ""
        lines = [
            f"Dual distribution on {problem.d:,} points for {problem.n:,} draws, by {self.method}",
            "",
            text.table(["point", "test", "dual"], rows),
            *[f"… and {problem.d - len(shown):,} less likely points"] * (problem.d > len(shown)),
            "",
            f"Expected error {self.error:.6g}{noise}; if matched, {self.matched_error:.6g}{change}",
            repr(self.certificate),
        ]
        return "\n".join(lines)
