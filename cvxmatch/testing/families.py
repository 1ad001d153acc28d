"""Seeded instances, in families that each expose a way for a solver to be wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from .instance import MATCHING_KINDS, DensityInstance, DualInstance, Instance, MatchingInstance

KINDS = (*MATCHING_KINDS, "dual", "density")
Random = np.random.Generator


def instances(kind: str = "hard", seed: int = 0, infeasible: bool = True) -> list[Instance]:
    """The instances that `check_solver` uses, each with a `.name` that suits a pytest id.

    Args:
        kind: "hard", "soft", "bounded", "entropy", "dual" or "density".
        seed: Which instances are drawn.
        infeasible: Whether to include problems that have no answer.

    Returns:
        The instances.

    Raises:
        InputError: The kind is unknown, or the seed is negative.
    """
    number = KINDS.index(checks.choice("kind", kind, KINDS))
    rng = np.random.default_rng([checks.count("seed", seed, least=0), number])
    make = {"dual": _duals, "density": _densities}.get(kind, _matchings)
    made = [replace(instance, name=name) for name, instance in make(kind, rng)]
    return [one for one in made if infeasible or not one.name.startswith("infeasible")]


def _matchings(kind: str, rng: Random) -> Iterator[tuple[str, Instance]]:
    def draw(rows: int, *sizes: int) -> Integers:
        columns = [rng.permutation(np.r_[:t, rng.integers(t, size=rows - t)]) for t in sizes]
        return np.column_stack(columns)

    def planted(codes: Integers, spread: float = 0.4, bounds: Any = (0.2, 4.0)) -> MatchingInstance:
        return plant(kind, codes, spread, bounds, rng)[0]

    pair, tied, tiny = draw(40, 3, 6), draw(120, 4, 4, 4), draw(200, 3, 4)
    tied[12:] = np.where(rng.random((108, 3)) < 0.85, tied[12:, :1], tied[12:])
    tied[:12] = np.column_stack([np.arange(12) % 4, np.arange(12) // 3, (np.arange(12) + 1) % 4])
    tiny[0, 0], tiny[1:3, 1] = 3, 4
    tiny[3:15] = np.column_stack([np.arange(12) % 3, np.arange(12) % 4])
    yield "one-coordinate", planted(draw(10, 3))
    yield "already-matched", planted(draw(12, 2, 3), spread=0)
    for rows, *sizes in (8, 2, 2), (12, 3, 2), (30, 2, 5, 3), (400, 10, 4, 7, 2):
        yield f"planted-{rows}-rows", planted(draw(rows, *sizes))
    yield "repeated-columns", planted(pair[:, [0, 1, 0]])
    yield "nested-columns", planted(np.column_stack([pair, pair[:, 1] // 2]))
    yield "tied-columns", planted(tied)
    yield "tiny-bins", planted(tiny)
    yield "more-bins-than-rows", planted(draw(6, 3, 4, 3))
    for coordinates in 25, 30:
        yield f"{coordinates}-coordinates", planted(draw(300, *[3] * coordinates), spread=0.06)

    grid = np.array([(a, b) for a in range(3) for b in range(3)] * 2)
    wide = {"bounds": (0.0, 20.0)} if kind == "bounded" else {}
    soft = {"penalty": rng.uniform(100, 900, 2).round()} if kind == "soft" else {}
    steep = [rng.permutation([0.8, 0.15, 0.05]) for _ in range(2)]
    title = "negative-weights" if kind in ("hard", "soft") else "large-shift"
    yield title, MatchingInstance(kind, grid, steep, **wide, **soft)  # type: ignore[arg-type]
    emptied = [rng.permutation([0, 0.4, 0.6]), rng.permutation([0.2, 0.3, 0.5])]
    yield "zero-target", MatchingInstance(kind, grid, emptied, **wide, **soft)  # type: ignore[arg-type]
    if kind == "bounded":
        for name, bounds in {"lower": (0.7, 9.0), "upper": (0.0, 1.3), "both": (0.6, 1.5)}.items():
            yield f"binding-{name}", planted(draw(60, 3, 4, 2), 0.4, bounds)

    # Two copies of a column that ask for different shares: soft matching finds a compromise.
    twice = planted(pair[:, [0, 0]])
    clash = replace(twice, targets=[np.array([0.4, 0.3, 0.3]), np.array([0.3, 0.3, 0.4])])
    yield "conflicting-targets" if kind == "soft" else "infeasible-conflict", clash
    if kind == "soft":
        base = planted(draw(50, 3, 4, 2))
        yield "unequal-penalties", replace(base, penalty=rng.permutation([2.0, 150.0, 4000.0]))
    if kind == "bounded":
        yield "infeasible-bounds", MatchingInstance(kind, grid, steep, bounds=(0.0, 2.0))
    if kind in ("bounded", "entropy"):  # Only a negative weight on the first row would do.
        corner, targets = np.array([[0, 0], [0, 1], [1, 0]]), [np.array([0.3, 0.7])] * 2
        yield "infeasible-sign", MatchingInstance(kind, corner, targets, **wide)  # type: ignore[arg-type]


def plant(
    kind: str, codes: Integers, spread: float, bounds: tuple[float, float], rng: Random
) -> tuple[MatchingInstance, Floats]:
    """Draw multipliers, and work backwards to the targets for which their weights are optimal."""
    from scipy.optimize import brentq

    rows, sizes = len(codes), codes.max(axis=0) + 1
    penalty = (rows * sizes * 10 ** rng.uniform(-0.5, 1, len(sizes))).round()
    link: Callable[[Floats], Floats] = np.exp if kind == "entropy" else lambda u: 1 + u
    limits = bounds if kind == "bounded" else (-np.inf, np.inf)
    while True:
        multipliers = [spread * rng.standard_normal(size) for size in sizes]
        scores = _scores(multipliers, codes)
        if kind == "soft":
            # Each coordinate's targets must sum to 1, which ties its multipliers' sum to the total.
            stiff = 2 * penalty / rows
            centred = [mu - mu.mean() for mu in multipliers]
            excess = np.mean(scores - sum(mu.mean() for mu in multipliers))
            shift = -excess / (1 + (stiff / sizes).sum())
            multipliers = [mu + shift * k / len(mu) for mu, k in zip(centred, stiff, strict=True)]
            weights = 1 + _scores(multipliers, codes)
            pulls = [mu / k for mu, k in zip(multipliers, stiff, strict=True)]
        else:
            shift = brentq(
                lambda s, u=scores: link(u + s).clip(*limits).mean() - 1, -30, 30, xtol=1e-15
            )
            weights, pulls = link(scores + shift).clip(*limits), [np.zeros(size) for size in sizes]
        shares = [np.bincount(code, weights) / rows for code in codes.T]
        targets = [share + pull for share, pull in zip(shares, pulls, strict=True)]
        if min(target.min() for target in targets) > 0:
            soft = penalty if kind == "soft" else None
            bounded = bounds if kind == "bounded" else None
            return MatchingInstance(kind, codes, targets, soft, bounded), weights
        spread *= 0.8


def _scores(multipliers: list[Floats], codes: Integers) -> Floats:
    scores: Floats = np.sum([mu[code] for mu, code in zip(multipliers, codes.T, strict=True)], 0)
    return scores


def _duals(kind: str, rng: Random) -> Iterator[tuple[str, Instance]]:
    def draw(d: int, k: int, n: int, prior: float = 10.0) -> DualInstance:
        test = rng.multinomial(100 - d, rng.dirichlet(np.ones(d))) + 1
        return DualInstance(rng.standard_normal((d, k)).round(1) + 0.05, test / 100, n, 1.0, prior)

    for d, k, n in (2, 2, 4), (3, 2, 3), (4, 3, 5), (6, 3, 5):
        yield f"random-{d}-points", draw(d, k, n)
    yield "one-draw", draw(3, 2, 1)
    yield "optimum-at-a-vertex", draw(4, 1, 3)
    yield "fewer-draws-than-features", draw(4, 4, 2)
    yield "other-variances", replace(draw(3, 2, 4, prior=2.0), noise=0.25)
    line = np.column_stack([np.ones(5), np.linspace(-1, 1, 5)])
    yield "zeros-in-the-optimum", replace(draw(5, 2, 7), features=line)
    yield "zeros-in-the-test", DualInstance(line, np.array([0, 0.3, 0.4, 0.3, 0]), 4, 1.0, 10.0)
    repeated = draw(4, 2, 4)
    yield "repeated-point", replace(repeated, features=repeated.features[[0, 1, 2, 0]])
    # Descent from the test distribution ends 4% above the optimum.
    trap = [
        [0.9, 1.2, 0.8, -0.1],
        [0.1, -0.1, -0.7, -2.2],
        [-1.1, 0, -0.2, 0.1],
        [0.1, -0.1, -0.2, 0.4],
        [0.3, -1.6, 0.6, -1.2],
    ]
    order, test = rng.permutation(5), np.array([0.63, 0.09, 0.01, 0.03, 0.24])
    yield "two-minima", DualInstance(np.array(trap)[order], test[order], 6, 1.0, 1e4)


def _densities(kind: str, rng: Random) -> Iterator[tuple[str, Instance]]:
    for loss, strength in ("squared", 1000.0), ("absolute", 10.0):
        for name, (rows, d, count, epsilon) in {
            "small": (5, 2, 3, 0.0),
            "one-dimension": (25, 1, 10, 0.0),
            "ten-dimensions": (30, 10, 40, 0.0),
            "insensitive": (15, 2, 12, 0.03),
            "repeated-points": (12, 2, 6, 0.0),
        }.items():
            points, normals = (rng.standard_normal((n, d)).round(2) + 0.005 for n in (rows, count))
            points = points[np.arange(rows) // 2] if name == "repeated-points" else points
            thresholds = rng.standard_normal(count).round(2) + 0.001
            width = round(rng.uniform(0.4, 1), 1)
            instance = DensityInstance(points, normals, thresholds, width, strength, loss, epsilon)
            yield f"{loss}-{name}", instance
