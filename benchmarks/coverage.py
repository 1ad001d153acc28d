"""How often intervals hold the truth

Each line is 2,000 simulated samples, under default settings. Most outcomes are 2 x, plus a level,
plus noise that grows with the level; the mean of x and the levels' shares are matched. Where the
weights miss their targets on purpose, the truth is the estimate from two million rows. With so many
samples, a true 95% shows as 94.0% to 96.0%.
"""

from functools import cache, partial

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import cvxmatch as cm
from benchmarks import harness

SHARES = [0.2, 0.3, 0.5]
TERMS = [cm.Levels("level"), cm.Mean("x")]


def draw(rng, rows: int, clusters: int = 0, strata: int = 1) -> pd.DataFrame:
    level, x, noise = rng.integers(3, size=rows), rng.normal(size=rows), rng.normal(size=rows)
    table = pd.DataFrame({"level": level, "cluster": np.arange(rows) % (clusters or rows)})
    table["stratum"] = table["cluster"] % strata
    noise *= 0.5 + level / 2
    if clusters:
        x = 0.8 * x + 0.6 * rng.normal(size=clusters)[table["cluster"]]
        noise += rng.normal(size=clusters)[table["cluster"]]
    noise += table["stratum"] - (strata - 1) / 2
    return table.assign(x=x, y=2 * x + level + noise)


def margins(mean: float) -> dict:
    return {"level": dict(enumerate(SHARES)), "x": mean}


def truth(mean: float) -> float:
    return 2 * mean + np.arange(3) @ SHARES


def hard(rows: int, mean: float, distance="quadratic", **design):
    def run(rng):
        solution = cm.match(draw(rng, rows, **design), margins(mean), distance=distance)
        given = {"cluster": "cluster", "strata": "stratum"} if design else {}
        return partial(solution.estimate, "y", **given), truth(mean), solution.ess

    return run


def three_columns(rng):
    """Three columns of ten levels are raked to shares that rise from 2.7% to 23%."""
    x, shares = rng.integers(10, size=(200, 3)), softmax(0.24 * np.arange(10))
    solution = cm.match(
        x, {k: dict(enumerate(shares)) for k in range(3)}, distance="entropy", strength=1e6
    )
    y = x.mean(axis=1) + rng.normal(size=200)
    return partial(solution.estimate, y), shares @ np.arange(10), solution.ess


def uneven_clusters(rng):
    """Half of the variance of three matched columns, and of the noise, lies between clusters."""
    cluster = np.repeat(np.arange(15), rng.integers(5, 60, 15))
    draws = (rng.normal(size=(15, 4))[cluster] + rng.normal(size=(len(cluster), 4))) / 2**0.5
    solution = cm.match(draws[:, :3], dict.fromkeys(range(3), 0.4))
    return partial(solution.estimate, draws.sum(axis=1), cluster), 1.2, solution.ess


def curved(rng):
    """The outcome has a square in it that is not matched, and the heaviest rows decide it."""
    x = rng.normal(size=200)
    solution = cm.match(x[:, None], {0: 1.2}, distance="entropy")
    y = x + x**2 / 2 + rng.normal(size=200)
    return partial(solution.estimate, y), 1.2 + 2.44 / 2, solution.ess


def sampled(rng):
    target = pd.DataFrame({"level": rng.choice(3, 150, p=SHARES), "x": rng.normal(0.3, 1, 150)})
    solution = cm.match(draw(rng, 400), target, TERMS)
    return partial(solution.estimate, "y"), truth(0.3), solution.ess


def loose(state):
    @cache
    def limit() -> float:
        table = draw(np.random.default_rng(1), 2_000_000)
        return np.average(table["y"], weights=state(table).solve().weights)

    def run(rng):
        solution = state(draw(rng, 400)).solve()
        return partial(solution.estimate, "y"), limit(), solution.ess

    return run


def declared(constrain):
    def state(table):
        problem = cm.Matching(table, margins(0.5), ["level"])
        return problem.subject_to(constrain(problem, len(table)))

    return loose(state)


def floored(table):
    problem = cm.Matching(table, margins(0.7), strength=30)
    return problem.subject_to(problem.min_ess(0.75 * len(table)))


def effect(estimand: str, rows: int):
    """The effect is 1 + a, and the chance of treatment depends on a and b."""

    def chance(a, b):
        return expit(0.7 * a - 0.5 * b - 0.5)

    everyone = np.random.default_rng(1).normal(size=(2, 2_000_000))
    true = 1 + np.average(everyone[0], weights=chance(*everyone)) * (estimand == "ATT")

    def run(rng):
        a, b, noise = rng.normal(size=(3, rows))
        treated = rng.random(rows) < chance(a, b)
        table = pd.DataFrame({"a": a, "b": b, "treated": treated})
        study = cm.match_groups(table, "treated", ["a", "b"], estimand, distance="entropy")
        y = 2 * a + b + treated * (1 + a) + noise * (1 + abs(a) / 2)
        ess = min(solution.ess for solution in study.solutions.values())
        return partial(study.effect, y), true, ess

    return run


BANDS = [cm.Levels("level", within=0.03), cm.Mean("x", within=0.1)]
DESIGNS = {
    "600 rows": lambda: hard(600, 0.3),
    "200 rows, far from the target": lambda: hard(200, 1.25),
    "The same, raked": lambda: hard(200, 1.15, "entropy"),
    "200 rows, raked on 30 levels": lambda: three_columns,
    "200 rows, raked far, with a curved outcome": lambda: curved,
    "15 clusters of 5 to 60": lambda: uneven_clusters,
    "15 clusters of 30": lambda: hard(450, 0.3, clusters=15),
    "10 strata of 3 clusters": lambda: hard(600, 0.3, clusters=30, strata=10),
    "A target of 150 rows": lambda: sampled,
    "Bands": lambda: loose(lambda table: cm.Matching(table, margins(0.5), BANDS)),
    "Soft terms": lambda: loose(lambda table: cm.Matching(table, margins(0.5), strength=2)),
    "A declared floor on a mean": lambda: declared(lambda p, _: p.mean("x") >= 0.4),
    "A declared norm ball": lambda: declared(
        lambda p, _: (
            cp.norm2(cp.hstack([p.mean("x") - 0.6, p.mean("x", where={"level": 0})])) <= 0.3
        )
    ),
    "A floor on effective sample size": lambda: loose(floored),
    "ATT, 300 rows": lambda: effect("ATT", 300),
    "ATE, 300 rows": lambda: effect("ATE", 300),
}


def coverage(name: str, runs: int, corrections=("leverage",)) -> tuple[np.ndarray, float]:
    """The share of each correction's intervals that hold the truth, and the median ESS."""
    run, rng, hits, sizes = DESIGNS[name](), np.random.default_rng(0), [], []
    for _ in range(runs):
        estimate, true, ess = run(rng)
        intervals = [estimate(correction=one).interval for one in corrections]
        hits.append([low <= true <= high for low, high in intervals])
        sizes.append(ess)
    return np.mean(hits, axis=0), np.median(sizes)


def intervals() -> None:
    """95% intervals"""

    def lines():
        for name in DESIGNS:
            (share, plain), ess = coverage(name, 2000, ["leverage", None])
            yield [name, f"{ess:.0f}", f"{share:.1%}", f"{plain:.1%}"]

    harness.print_table(["Design", "Effective sample", "Default", "`correction=None`"], lines())


if __name__ == "__main__":
    harness.main({"intervals": intervals}, ["numpy", "cvxpy"])
