"""Targeted density

The sample is from a mixture of four Gaussians in 10 dimensions, and the functions are half-spaces.
Every solver starts from the same kernel and integral matrices. Our time includes the certificate.
CVXPY's includes its compilation, at each solver's default settings; a run of more than a second is
made once. For the squared loss, "folded" is the objective as one quadratic form; it is the faster
form for both solvers, and the only one run at the larger size.
"""

import functools

import cvxpy as cp
import numpy as np
from scipy.special import logsumexp, ndtr

import cvxmatch as cm
from benchmarks import harness

MEANS = 1.5 * np.random.default_rng(1).standard_normal((4, 10))


def mixture(rows: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return rng.choice(MEANS, rows) + rng.standard_normal((rows, 10))


def masses(functions, centres: np.ndarray, width: float) -> np.ndarray:
    """Each half-space's probability under equal Gaussians at the centres."""
    spread = width * np.linalg.norm(functions.normals, axis=1)
    return ndtr((functions.thresholds - centres @ functions.normals.T) / spread).mean(axis=0)


def by_hand(program, solver: str, folded: bool) -> np.ndarray:
    K, B, cost = program.kernel, program.misses, program.cost
    alpha = cp.Variable(len(K))
    if folded:
        objective = cp.quad_form(alpha, cp.psd_wrap(K + cost * (B.T @ B)))
    else:
        loss = cp.sum_squares if program.loss.squared else cp.norm1
        objective = cp.quad_form(alpha, cp.psd_wrap(K)) + cost * loss(B @ alpha)
    options = {"backend": "dense"} if solver == "PIQP" else {}
    cp.Problem(cp.Minimize(objective), [alpha >= 0, cp.sum(alpha) == 1]).solve(solver, **options)
    return alpha.value


def speed() -> None:
    """Solving, against CVXPY written by hand"""

    def rows(size: int, count: int, loss: str):
        X = mixture(size)
        problem = cm.TargetedDensity(X, cm.touchstones.half_spaces(X, count, 0), loss)
        program, optimum = problem.program, problem.solve().objective
        ours, case = harness.best_time(problem.solve), [f"{size:,} × {count:,}", loss]
        yield [*case, "cvxmatch", harness.milliseconds(ours), "", ""]
        for solver, name in ("CLARABEL", "Clarabel"), ("PIQP", "dense PIQP"):
            for folded in [False] if loss == "absolute" else [False, True][size > 500 :]:
                call = functools.partial(by_hand, program, solver, folded)
                alpha, seconds = harness.timed(call)
                seconds = min(seconds, harness.best_time(call, 2)) if seconds < 1 else seconds
                difference = abs(program.objective(alpha) / optimum - 1)
                assert difference < 1e-4, (case, solver, difference)
                times = [harness.milliseconds(seconds), f"{seconds / ours:.1f}"]
                yield [*case, name + ", folded" * folded, *times, f"{difference:.0e}"]

    cases = [
        (*size, loss) for size in [(500, 500), (2000, 1000)] for loss in ("squared", "absolute")
    ]
    harness.print_table(
        ["Rows × functions", "Loss", "Solver", "Time", "Times ours", "Objective differs by"],
        (row for case in cases for row in rows(*case)),
    )


def evaluation() -> None:
    """The density at a million points"""
    points, rows = mixture(1_000_000, seed=2), []
    for size in (500,):
        X = mixture(size)
        density = cm.TargetedDensity(X, cm.touchstones.half_spaces(X, 500, 0)).solve()
        call = functools.partial(density.pdf, points)
        seconds, memory = harness.timed(call)[1], harness.peak_memory(call)
        kernels = np.count_nonzero(density.alpha)
        rows.append([f"{size:,}", str(kernels), harness.milliseconds(seconds), f"{memory:.0f} MB"])
    harness.print_table(["Rows fitted", "Kernels", "Time", "Memory"], rows)


def parzen_logpdf(x: np.ndarray, X: np.ndarray, width: float) -> np.ndarray:
    """Equal kernels on X. A row of X itself leaves its own kernel out."""
    squares = np.square(x[:, None] - X).sum(axis=2)
    logs = np.where(squares > 0, -squares / (2 * width**2), -np.inf)
    return logsumexp(logs, axis=1) - np.log(len(X)) - 5 * np.log(2 * np.pi * width**2)


def accuracy() -> None:
    """Error on 1,000 fresh half-spaces against the truth: 500 rows, mean of 10 samples"""
    results: dict[str, list] = {}
    for seed in range(10):
        X, held_out = mixture(500, seed), mixture(1000, 100 + seed)
        fresh = cm.touchstones.half_spaces(X, 1000, 100 + seed)
        width = max(np.linspace(0.6, 1.2, 13), key=lambda w, X=X: parzen_logpdf(X, X, w).mean())
        found = {
            "Parzen, tuned by likelihood": (
                masses(fresh, X, width),
                parzen_logpdf(held_out, X, width),
            )
        }
        for count in (0, 20, 100, 500):
            density = cm.TargetedDensity(X, cm.touchstones.half_spaces(X, count, seed)).solve()
            found[f"{count} half-spaces"] = density.expect(fresh), density.logpdf(held_out)
        for name, (expected, logs) in found.items():
            error = np.sqrt(np.mean(np.square(expected - masses(fresh, MEANS, 1.0))))
            results.setdefault(name, []).append((error, logs.mean()))
    means = {name: np.mean(values, axis=0) for name, values in results.items()}
    harness.print_table(
        ["Estimate", "RMS error", "Held-out log-likelihood"],
        ([name, f"{error:.4f}", f"{logs:.2f}"] for name, (error, logs) in means.items()),
    )


if __name__ == "__main__":
    sections = {"speed": speed, "evaluation": evaluation, "accuracy": accuracy}
    harness.main(sections, ["numpy", "scipy", "cvxpy", "clarabel", "piqp"])
