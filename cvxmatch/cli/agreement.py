"""How closely the fast path and CVXPY agree on one problem."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich import box
from rich.table import Column, Table

import cvxmatch as cm

from ..display.progress import working
from .console import out, say


@dataclass(frozen=True)
class Run:
    """A solution, and the time that it took."""

    solution: cm.MatchingSolution
    seconds: float

    @classmethod
    def of(cls, problem: cm.Matching, **options: Any) -> Run:
        """Solve a problem, and time it."""
        if options["method"] == "cvxpy" or options.get("solver") is not None:
            import cvxpy  # noqa: F401  (Its second of loading is no part of the solve.)
        with working("Solving"):
            start = time.perf_counter()
            solution = problem.solve(**options)
            return cls(solution, time.perf_counter() - start)


def require_agreement(first: Run, second: Run) -> float:
    """Show two runs side by side, and return their weights' relative difference if it is small."""
    out.print(_side_by_side(first, second))
    ours, theirs = first.solution.weights, second.solution.weights
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(ours)
    figures = f"{np.abs(ours - theirs).max():.1e} at most ({difference:.1e} in relative norm)"
    # The objective is strongly convex, so a gap of tol holds the weights within about √tol.
    if not difference <= 2 * math.sqrt(first.solution.certificate.tol):
        raise cm.CvxmatchError(f"The routes disagree: weights differ by {figures}.")
    say(f"\nThe routes agree: weights differ by {figures}.", "green")
    return float(difference)


def _side_by_side(*runs: Run) -> Table:
    titles = ("time", "objective", "violation", "gap", "certified")
    table = Table(
        "method",
        *(Column(title, justify="right") for title in titles),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for run in runs:
        proof = run.solution.certificate
        table.add_row(
            run.solution.method,
            f"{run.seconds * 1000:,.1f} ms",
            f"{run.solution.objective:.9g}",
            f"{proof.violation:.1e}",
            f"{proof.gap:.1e}",
            "yes" if proof.ok else "no",
        )
    return table
