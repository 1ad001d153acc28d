"""Kernels, wide tables and chosen rows

Training rows are standard normal. The target is as large, and is shifted, narrowed and correlated.
A time runs from the tables to certified weights.
"""

import contextlib
import functools

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import expit

import cvxmatch as cm
from benchmarks import harness, rows


def samples(size: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    train = rng.standard_normal((size, columns))
    target = 0.85 * rng.standard_normal((size, columns)) + 0.8 / columns**0.5
    target[:, 0] = 0.7 * target[:, 0] + 0.5 * target[:, 1]
    return tuple((z - train.mean(axis=0)) / train.std(axis=0) for z in (train, target))


def kernel(form: str, x: np.ndarray, y: np.ndarray, width: float) -> np.ndarray:
    if form == "gaussian":
        return np.exp(cdist(x, y, "sqeuclidean") / (-2 * width**2))
    return (
        np.add.outer(np.linalg.norm(x, axis=1), np.linalg.norm(y, axis=1)) - cdist(x, y)
    ) / width


class Exact:
    """The n × n problem."""

    def __init__(self, form: str, x: np.ndarray, y: np.ndarray, width: float) -> None:
        self.K, self.across = kernel(form, x, x, width), kernel(form, x, y, width).mean(axis=1)
        self.own = kernel(form, y, y, width).mean()

    def square(self, weights: np.ndarray) -> float:
        shares = weights / weights.sum()
        return shares @ self.K @ shares - 2 * self.across @ shares + self.own

    def objective(self, weights: np.ndarray, strength: float) -> float:
        return np.mean((weights - 1) ** 2) / 2 + strength / 2 * self.square(weights)

    def optimum(self, strength: float) -> np.ndarray:
        """By the primal-dual active set method, which ends only at the optimum."""
        n = len(self.K)
        H, c = np.eye(n) + strength * self.K / n, 1 + strength * self.across
        free = np.ones(n, bool)
        for _ in range(50):
            plain, ones = np.linalg.solve(H[free][:, free], np.c_[c, np.ones(n)][free]).T
            weights, shift = np.zeros(n), (n - plain.sum()) / ones.sum()
            weights[free] = plain + shift * ones
            wanted = np.where(free, weights, c + shift - H @ weights) > 0
            if (wanted == free).all():
                return weights
            free = wanted
        raise RuntimeError("The active sets cycle.")


def accuracy() -> None:
    """The default rank against the exact optimum, at 3,000 rows

    The bandwidth is the root of the number of columns."""

    def lines():
        for columns in (2, 5, 20):
            x, y = samples(3000, columns)
            for form in ("gaussian", "energy"):
                exact = Exact(form, x, y, columns**0.5)
                for strength in (100, 1000):
                    term = cm.Kernel(None, form, columns**0.5, strength=strength)
                    solution, seconds = harness.timed(functools.partial(cm.match, x, y, [term]))
                    best = exact.objective(exact.optimum(strength), strength)
                    yield [
                        f"{columns}, {form}",
                        f"{strength:,}",
                        f"{len(solution.balance()):,}",
                        harness.milliseconds(seconds),
                        f"{exact.objective(solution.weights, strength) / best - 1:z.2%}",
                        f"{solution.certificate.exact_gap / best:z.2%}",
                    ]

    cm.match(*samples(100, 2), [cm.Kernel()])
    header = ["Columns, kernel", "Strength", "Rank", "Time", "Above the optimum", "Certified gap"]
    harness.print_table(header, lines())


def against_skada() -> None:
    """Against skada's kernel mean matching

    Five columns and the same Gaussian kernel, of bandwidth 2. All else is at each package's
    defaults, except in the lines that give a strength. The MMD is exact."""
    from skada import KMMReweightAdapter

    def lines():
        for size in (3000, 10_000):
            x, y = samples(size, 5)
            domains, adapter = np.repeat([1, -1], size), KMMReweightAdapter(gamma=1 / 8)
            theirs = harness.timed(lambda: adapter.fit(np.r_[x, y], sample_domain=domains))[1]  # noqa: B023
            found = [("skada", adapter.source_weights_, theirs)]
            for name, strength in ("cvxmatch", None), ("cvxmatch, strength 2,000", 2000):
                call = functools.partial(
                    cm.match, x, y, [cm.Kernel(bandwidth=2)], strength=strength
                )
                found.append((name, call().weights, harness.best_time(call)))
            exact = Exact("gaussian", x, y, 2)
            for name, w, seconds in found:
                left, ess = exact.square(w) / exact.square(np.ones(size)), w.sum() ** 2 / (w @ w)
                figures = [f"{left:.3%}", f"{ess / size:.0%}", f"{theirs / seconds:,.0f}"]
                yield [f"{size:,}", name, harness.milliseconds(seconds), *figures]

    header = ["Rows", "Package", "Time", "MMD² left", "Effective sample", "Times faster"]
    harness.print_table(header, lines())


def large() -> None:
    """Large and wide tables

    The embeddings are in single precision, with variances that fall as 1 / k along random axes, and
    their target has 50,000 rows. Memory includes the problem's own copy of the tables."""
    rng = np.random.default_rng(0)
    axes = (rng.standard_normal((768, 768)) / np.sqrt(np.arange(1, 769))[:, None]).astype("f4")
    ours, theirs = (
        (rng.standard_normal((n, 768), "f4") + shift) @ axes
        for n, shift in [(100_000, 0), (50_000, 0.02)]
    )
    means, radius = cm.Mean(range(768)), np.linalg.norm(ours.mean(0) - theirs.mean(0)) / 5
    words = [
        sp.random_array((100_000, 5000), density=0.004, rng=seed, format="csr") for seed in (0, 1)
    ]
    ids = [pd.DataFrame({"id": (5000 * rng.random(200_000) ** k).astype(int)}) for k in (1, 1.2)]

    def ball() -> None:
        p = cm.Matching(ours, theirs, [])
        p.subject_to(cp.norm2(p.mean(means) - p.target_mean(means)) <= radius).solve()

    def levels() -> None:
        p, term = cm.Matching(*ids, []), cm.Levels("id")
        p.subject_to(cp.norm1(p.share(term) - p.target_share(term)) <= 0.05).solve()

    jobs = {
        "A million rows × 10 columns, Gaussian kernel": functools.partial(
            cm.match, *samples(10**6, 10), [cm.Kernel()]
        ),
        "100,000 rows × 768 means, hard": lambda: cm.match(ours, theirs, [means]),
        "The same, within a norm ball": ball,
        "100,000 sparse rows × 5,000 means, hard": lambda: cm.match(*words),
        "200,000 rows, with 5,000 shares in an L1 ball": levels,
    }
    lines = (
        [
            name,
            harness.milliseconds(harness.best_time(job, least=1)),
            f"{harness.peak_memory(job):,.0f} MB",
        ]
        for name, job in jobs.items()
    )
    harness.print_table(["Job", "Time", "Memory"], lines)


def kang_and_schafer() -> None:
    """The error of a weighted mean, in Kang and Schafer's design

    Of 1,000 rows, about half respond, and are matched to all on four columns. The outcome and the
    chance of responding are linear in four hidden normals, of which those columns are nonlinear
    functions. The true mean is 210. There are 100 draws, less any that are infeasible."""
    columns = list(range(4))
    ways = {
        "No weights": [],
        "Means": [cm.Mean(columns)],
        "Margins, 5 bins": [cm.Bins(k, 5) for k in columns],
        "Margins, 10 bins": columns,
        "Gaussian kernel": [cm.Kernel()],
        "Energy kernel": [cm.Kernel(kernel="energy")],
    }
    errors = {name: [] for name in ways}
    for seed in range(100):
        rng = np.random.default_rng(seed)
        a, b, c, d = rng.standard_normal((4, 1000))
        y = 210 + 27.4 * a + 13.7 * (b + c + d) + rng.standard_normal(1000)
        x = np.c_[
            np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2
        ]
        responds = rng.random(1000) < expit(-a + b / 2 - c / 4 - d / 10)
        for name, on in ways.items():
            with contextlib.suppress(cm.InfeasibleError):
                weights = cm.match(x[responds], x, on).weights
                errors[name].append(np.average(y[responds], weights=weights) - 210)
    lines = (
        [name, str(len(e)), f"{np.mean(e):.2f}", f"{np.sqrt(np.mean(np.square(e))):.2f}"]
        for name, e in errors.items()
    )
    harness.print_table(["Matched on", "Draws", "Bias", "Root mean squared error"], lines)


def chosen_rows() -> None:
    """Choosing k rows

    Six columns have 45 levels in all. rswjax runs at its defaults, once it is compiled."""

    def lines():
        for size, k in (2000, 100), (20_000, 500), (1_000_000, 5000):
            train = rows.table(size)
            F = sp.vstack([rows.indicators(train, column) for column in rows.TARGETS]).tocsc()
            targets = np.concatenate(list(rows.TARGETS.values()))

            def ours(train=train, k=k):
                return rows.matching(train).select(k, random_state=0)

            found = [(ours().rows, harness.best_time(ours))]
            if size <= 20_000:
                weights, seconds = harness.rswjax(F.toarray(), targets, count=k)
                found.append((np.flatnonzero(weights), seconds))
            cells = []
            for chosen, seconds in found:
                miss = abs(F[:, chosen].sum(axis=1) - k * targets).max()
                cells.append(f"{harness.milliseconds(seconds)}, {miss:.2f}")
            yield [f"{k:,} of {size:,}", *cells, "not run"][:3]

    header = ["Rows", "cvxmatch: time, and the worst miss in rows", "rswjax: the same"]
    harness.print_table(header, lines())


if __name__ == "__main__":
    sections = [accuracy, against_skada, large, kang_and_schafer, chosen_rows]
    harness.main({one.__name__: one for one in sections}, ["numpy", "cvxpy", "skada"])
