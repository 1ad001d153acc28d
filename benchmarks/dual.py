"""Dual distributions

Ridge regression on d even steps of [−1, 1], with a Gaussian test distribution of sd 0.5, noise 1
and prior 10. A time runs from the constructor to an answer with its certificate.
"""

import functools
import math

import cvxpy as cp
import numpy as np

import cvxmatch as cm
from benchmarks import harness
from benchmarks.harness import best_time, milliseconds, print_table

HAS_ECOS = "ECOS" in cp.installed_solvers()
FIVE = cm.features.fourier(5)


def solve(d: int, n: int, method: str, solver: str | None = None, basis=FIVE) -> cm.DualSolution:
    x = (np.arange(d) + 0.5) / d * 2 - 1
    test = np.exp(-2 * x**2)
    return cm.DualDistribution.linear(basis(x), test / test.sum(), n).solve(method, solver)


def routes() -> None:
    """The fast path and the geometric programs, at d = 10, n = 6 with 5 Fourier features"""

    def rows():
        fast = best_time(lambda: solve(10, 6, "newton"))
        ways = [("newton", None), ("multiplicative", None), ("gp", None)]
        for method, solver in ways + [("gp", "ECOS")] * HAS_ECOS + [("gp", "CLARABEL")]:
            call = functools.partial(solve, 10, 6, method, solver)
            seconds = fast if method == "newton" else best_time(call, least=2)
            name = f"`{method}`" + (f" by {solver}" if solver else "")
            yield [name, milliseconds(seconds), f"{seconds / fast:,.1f}", f"{call().error:.8f}"]

    print_table(["Method", "Time", "÷ `newton`", "Expected error"], rows())


def listing() -> None:
    """Listing every training set, with 5 Fourier features"""

    def rows():
        for d, n in (10, 6), (12, 10), (15, 10):
            call = functools.partial(solve, d, n, "newton")
            solution, seconds = harness.timed(call)
            yield [
                f"{d}, {n}",
                f"{math.comb(n + d - 1, n):,}",
                milliseconds(best_time(call) if seconds < 2 else seconds),
                f"{harness.peak_memory(call):,.0f} MB",
                "yes" if solution.certificate.is_global else "no",
            ]

    print_table(["d, n", "Training sets", "Time", "Memory", "Proved global"], rows())


def design() -> None:
    """The large-sample design at d = 2,000"""
    solver = "ECOS" if HAS_ECOS else "CLARABEL"

    def rows():
        bases = {"11 Fourier": cm.features.fourier(11), "Degree 5": cm.features.polynomial(5)}
        for name, basis in bases.items():
            call = functools.partial(solve, 2000, 1000, "large_sample", basis=basis)
            fast = best_time(call)
            conic, slow = harness.timed(functools.partial(call, solver))
            apart = abs(conic.objective / call().objective - 1)
            yield [name, *map(milliseconds, (fast, slow)), f"{slow / fast:,.0f}", f"{apart:.0e}"]

    conic = f"Conic form by {solver}" + ("" if HAS_ECOS else " (ECOS is not installed)")
    print_table(["Features", "Iterative", conic, "Ratio", "Objectives differ by"], rows())


def beyond() -> None:
    """Past enumeration: d = 100, n = 30 with 11 Fourier features, on 16,384 fresh draws"""

    def rows():
        for method in "auto", "large_sample":
            call = functools.partial(solve, 100, 30, method, basis=cm.features.fourier(11))
            found = call()
            error = f"{found.error:.3f} ± {found.standard_error:.3f}"
            yield [f"`{method}`", milliseconds(best_time(call)), error]
        yield ["The test distribution", "", f"{found.matched_error:.3f}"]

    print_table(["Method", "Time", "Expected error"], rows())


if __name__ == "__main__":
    sections = {"routes": routes, "listing": listing, "design": design, "beyond": beyond}
    harness.main(sections, ["numpy", "cvxpy", "clarabel", *["ecos"] * HAS_ECOS])
