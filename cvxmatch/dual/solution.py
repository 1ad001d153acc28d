"""A training distribution with its certificate, and ways to use it."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Floats
from ..core.control import Control
from ..core.errors import InputError, counted
from ..display import text
from ..display.convergence import convergence
from ..display.page import Element, Grid
from ..display.rows import largest, left_out
from ..display.showing import Charts, Reported
from ..tables.table import TableLike
from .certificate import DualCertificate
from .figures import distribution
from .program import ExpectedError
from .spaces import Points

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DualSolution(Reported):
    """The answer to a `DualDistribution`. It prints as a short summary.

    Attributes:
        problem: The `DualDistribution` that was solved.
        p: The probability of drawing each point. The `objective` is its expected error, or for
            "large_sample" the limit of that error times n / noise.
        method: The method that found it.
        certificate: What is proved of it, or only checked.
        control: The options of the solve, and the record of its run.
        expected: The expected error of any distribution.
        space: What the points are.
    """

    problem: Any
    p: Floats
    method: str
    certificate: DualCertificate
    control: Control
    expected: ExpectedError
    space: Points

    _TITLE = "Dual distribution report"

    @property
    def error(self) -> float:
        """The expected test error: exact where listing is cheap, else from fresh draws."""
        return self._estimate[0]

    @property
    def standard_error(self) -> float:
        """The standard error of `error`, which is 0 if that is exact."""
        return self._estimate[1]

    @cached_property
    def matched_error(self) -> float:
        """The expected test error when training data is drawn from the test distribution."""
        return self.expected.estimate(self.expected.test)[0]

    def table(self) -> pd.DataFrame:
        """The distribution beside the test distribution.

        Returns:
            A row for each point or cell, with its `test` and `dual` shares.
        """
        import pandas as pd

        return pd.DataFrame(self.space.describe() | {"test": self.expected.test, "dual": self.p})

    def sample(
        self, n: int, random_state: int | np.random.Generator | None = None, *, replace: bool = True
    ) -> Array:
        """Draw training inputs.

        Args:
            n: How many to draw.
            random_state: A seed or a NumPy generator.
            replace: Whether a point may be drawn twice. The expected error is for draws that may.

        Returns:
            The points' numbers or coordinates; or inputs that are uniform within their bins.

        Raises:
            InputError: n is not a whole number of at least 0, or too few points have any chance.
        """
        rng = np.random.default_rng(random_state)
        if checks.count("n", n, least=0) > (support := np.count_nonzero(self.p)) and not replace:
            raise InputError(f"{n:,} distinct points cannot be drawn from {support:,}.")
        drawn = rng.choice(len(self.p), n, replace, self.p)
        return self.space.sample(drawn, rng)

    def pdf(self, x: TableLike) -> Floats:
        """The stepwise density, for a problem made by `from_samples`.

        Args:
            x: Inputs, with the columns of the test sample.

        Returns:
            The density at each row, which is 0 outside the bins.

        Raises:
            InputError: The problem has no bins, or x has other columns.
        """
        return self.space.pdf(self.p, x)

    def margins(self, columns: Hashable | Sequence[Hashable] | None = None) -> dict[Hashable, Any]:
        """This distribution as a `target` for `match`.

        The gain comes from drawing data from it. Reweighting a sample that is already drawn does
        not give that gain, and hurts a well-specified model.

        Args:
            columns: The training table's name for each of the points' columns. By default, those
                of the test sample, or else 0, 1, ….

        Returns:
            A dict with one margin.

        Raises:
            InputError: The number of names is not the number of columns.
        """
        named = columns if columns is None or isinstance(columns, list | tuple) else [columns]
        width = self.space.points.size // len(self.p)
        if named is not None and len(named) != width:
            raise InputError(f"The points have {counted(width, 'column')}, not {len(named)}.")
        return self.space.margins(self.p, named)

    def summary_blocks(self) -> list[Element]:
        test = self.expected.test
        shown = largest(abs(self.p - test), text.MOST_LINES)
        rows = [[self.space.label(i), f"{test[i]:.2%}", f"{self.p[i]:.2%}"] for i in shown]
        note = left_out(len(test) - len(shown), "point", "the largest changes")
        assumption = self.expected.model.assumption  # A page wraps it for itself.
        wrapped = textwrap.wrap(assumption, 80)
        sentences = [line for line in self._sentences() if line not in wrapped]
        return [*sentences, assumption, Grid(["point", "test", "dual"], rows, note=note)]

    def _charts(self) -> Charts:
        shares = partial(distribution, self.space, self.expected.test, self.p)
        return {"distribution": shares, "convergence": partial(convergence, self)}

    @cached_property
    def _estimate(self) -> tuple[float, float]:
        return self.expected.estimate(self.p)

    def __repr__(self) -> str:
        test, d, n = self.expected.test, len(self.p), self.expected.n
        shown = largest(self.p, text.MOST_LINES)
        rows = [[self.space.label(i, 4), f"{test[i]:.4f}", f"{self.p[i]:.4f}"] for i in shown]
        table = text.table(["point", "test", "dual"], rows)
        if d > len(shown):
            table += f"\n… and {d - len(shown):,} less likely points"
        noise = f" ± {self.standard_error:.2g}" if self.standard_error else ""
        change = f" ({self.error / self.matched_error - 1:+.1%})" if self.matched_error > 0 else ""
        return (
            f"Dual distribution on {d:,} points for {n:,} draws, by {self.method}\n\n{table}\n\n"
            f"Expected error {self.error:.6g}{noise}; if matched, {self.matched_error:.6g}{change}"
            f"\n{textwrap.fill(self.expected.model.assumption, 80)}\n{self.certificate!r}"
        )
