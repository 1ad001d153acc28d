"""Random sums over rows, solved by the fast path and by plain CVXPY written here.

python -m tests.fuzz.rows [count] [first seed] [--jobs N]
python -m tests.fuzz.rows --show SEED
"""

import argparse
import sys
import traceback
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd

import cvxmatch as cm
from tests.fuzz.functions import ENTROPY, QUADRATIC, logit
from tests.fuzz.sample import magnitude, pick

FAULTS = ("wrong answer", "false bound", "false proof", "raw exception", "not lifted")
MOST_UNDECIDED = 0.005

# Convex functions of a positive vector x, given another positive vector c.
OF_POSITIVE = {
    "-entr": lambda x, c: -cp.entr(x),
    "-log": lambda x, c: -cp.log(x),
    "-log1p": lambda x, c: -cp.log1p(x),
    "-sqrt": lambda x, c: -cp.sqrt(x),
    "inv_pos": lambda x, c: cp.inv_pos(x),
    "power 1.5": lambda x, c: x**1.5,
    "xexp": lambda x, c: cp.xexp(cp.pos(x) / 2),
    "kl_div": lambda x, c: cp.kl_div(x, c),
    "reverse kl_div": lambda x, c: cp.kl_div(c, x),
    "rel_entr of two": lambda x, c: cp.rel_entr(x, (x + c) / 2),
    "-minimum": lambda x, c: -cp.minimum(x, c),
}
# Convex functions of any vector. All are non-negative, so they compose with those that increase.
OF_ANY = {
    "abs": cp.abs,
    "square": cp.square,
    "power 4": lambda x: x**4,
    "huber": lambda x: cp.huber(x, 0.3),
    "pos": cp.pos,
    "neg": cp.neg,
    "scalene": lambda x: cp.scalene(x, 1, 3),
    "maximum": lambda x: cp.maximum(x, -2 * x, 0.1),
    "exp": cp.exp,
    "logistic": lambda x: cp.logistic(3 * x),
}
INCREASING = {
    "pos(· - 0.1)": lambda x: cp.pos(x - 0.1),
    "square": cp.square,
    "huber": lambda x: cp.huber(x, 0.2),
    "logistic": cp.logistic,
}
# From a convex vector and some positive constants, a convex number of about the size of an entry.
REDUCTIONS = {
    "mean": lambda x, c: cp.mean(x),
    "c @": lambda x, c: c @ x / x.size,
    "sum": lambda x, c: cp.sum(x) / x.size,
    "sum_largest": lambda x, c: cp.sum_largest(x, 3) / 3,
    "cvar": lambda x, c: cp.cvar(x, 0.8),
    "max": lambda x, c: cp.max(x),
    "-min": lambda x, c: -cp.min(-x),
    "log_sum_exp": lambda x, c: cp.log_sum_exp(x),
}
OF_SIZES = {
    "sum_squares": lambda x, c: cp.sum_squares(x) / x.size,
    "quad_over_lin": lambda x, c: cp.quad_over_lin(x, x.size),
    "norm1": lambda x, c: cp.norm1(x) / x.size,
    "norm2": lambda x, c: cp.norm2(x) / x.size**0.5,
    "norm3": lambda x, c: cp.norm(x, 3) / x.size ** (1 / 3),
    "norm_inf": lambda x, c: cp.norm_inf(x),
}


class Case:
    """A feasible problem. Each declaration is a function of a vector and of one shared variable."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        n = self.n = int(pick(rng, [20, 60, 200, 600], [2, 3, 3, 1]))
        self.train = pd.DataFrame(
            {"g": rng.permutation(n) % 3, "h": rng.permutation(n) % 4, "x": rng.normal(size=n)}
        )
        self.base = rng.lognormal(0, 0.5, n) if rng.random() < 0.5 else np.ones(n)
        if rng.random() < 0.15:
            self.base[rng.choice(n, 2, replace=False)] = 0
        self.base *= n / self.base.sum()
        ratios = np.exp(0.2 * self.train["x"] + 0.15 * self.train["g"] + rng.normal(0, 0.1, n))
        self.planted = self.base * ratios.to_numpy() * n / (self.base @ ratios)
        ratios = (self.planted / np.where(self.base, self.base, np.nan))[self.base > 0]
        self.bounds = pick(rng, [0, 0.9 * ratios.min()]), pick(rng, [None, 1.1 * ratios.max()])
        self.roles = {name: pick(rng, ["hard", "soft", "banded"], [3, 1, 1]) for name in "ghx"}
        self.words, self.constraints, self.penalties = [], [], []
        self.distance = pick(
            rng, ["quadratic", "entropy", "logit", "function", None], [4, 3, 1, 3, 3]
        )
        if self.distance == "logit":
            self.bounds = self.bounds[0], 1.1 * ratios.max()
        if self.distance == "function":
            name = pick(rng, ["abs", "square", "power 4", "huber", "scalene", "maximum"])
            self.words.append(f"distance {name}")
            self.distance = lambda r: OF_ANY[name](r - 1)
        if self.distance is None:
            loss = rng.normal(size=n)
            self.words.append("a linear loss")
            self.penalties.append(lambda w, r, t: loss @ w / n)
        for _ in range(rng.integers(1, 4)):
            self._declare()
        if self.distance not in (None, "entropy", "logit") and rng.random() < 0.2:
            self.bounds = None, self.bounds[1]

    def _entries(self):
        """An elementwise function of the weights, ratios and t; and if it is non-negative."""
        rng, n = self.rng, self.n
        rows = (
            np.flatnonzero((rng.random(n) < 0.6) & (self.base > 0))
            if rng.random() < 0.2
            else slice(None)
        )
        size = len(self.base[rows])
        c, of_ratios = rng.lognormal(0, 0.2, size), rng.random() < 0.5
        words = f"{'ratios' if of_ratios else 'weights'}{'' if size == n else '[some]'}"
        kind = pick(rng, ["affine", "positive", "any", "nested", "shared"], [2, 3, 4, 2, 1])
        if kind == "positive" and (of_ratios or self.base[rows].all()):
            name = pick(rng, list(OF_POSITIVE))
            return (
                f"{name}({words})",
                lambda w, r, t: OF_POSITIVE[name]((r if of_ratios else w)[rows], c),
                False,
            )
        centre, shares = pick(rng, [1.0, c]), kind == "shared"
        inner = "identity" if kind == "affine" else pick(rng, list(OF_ANY))
        outer = pick(rng, list(INCREASING)) if kind == "nested" else "identity"
        if shares:
            inner = pick(rng, ["abs", "square", "huber", "scalene"])

        def entries(w, r, t):
            x = ((r if of_ratios else w)[rows] - (t if shares else centre)) / 2
            return INCREASING.get(outer, lambda x: x)(OF_ANY.get(inner, lambda x: x)(x))

        return f"{outer}({inner}({words} - {'t' if shares else 'c'}))", entries, True

    def _declare(self):
        rng, (words, entries, has_size) = self.rng, self._entries()
        forms = REDUCTIONS | (OF_SIZES if has_size else {})
        name = pick(rng, [*forms, "each", "each"])
        at_planted = self.ratios_of(cp.Constant(self.planted))
        c = rng.lognormal(0, 0.3, entries(*at_planted, cp.Constant(1.0)).size)

        def value(w, r, t):
            return entries(w, r, t) if name == "each" else forms[name](entries(w, r, t), c)

        if name != "each" and rng.random() < 0.35:
            weight = magnitude(rng, -1.5, 1)
            self.penalties.append(lambda w, r, t: weight * value(w, r, t))
            self.words.append(f"{weight:.3g} · {name}({words})")
        else:
            most = value(*at_planted, cp.Constant(1.0)).value + magnitude(rng, -3, -1)
            self.constraints.append(lambda w, r, t: value(w, r, t) <= most)
            self.words.append(f"{name}({words}) ≤ {np.max(most):.3g}")

    def ratios_of(self, w):
        """The weights and their ratios, which are 1 where the base weight is 0."""
        return w, cp.multiply(1 / np.where(self.base, self.base, np.inf), w) + (self.base == 0)

    def statistics(self):
        """For each term, F and its target."""
        x = self.train["x"].to_numpy()
        mean = np.average(x, weights=self.base)
        deviation = np.sqrt(np.average((x - mean) ** 2, weights=self.base))
        matrices = {name: pd.get_dummies(self.train[name]).to_numpy(float).T for name in "gh"}
        matrices["x"] = ((x - mean) / deviation)[None]
        return {name: (F, F @ self.planted / self.n) for name, F in matrices.items()}

    def problem(self):
        options = {"hard": {}, "soft": {"strength": 5}, "banded": {"within": 0.02}}
        on = [
            (cm.Mean if k == "x" else cm.Levels)(k, **options[role])
            for k, role in self.roles.items()
        ]
        margins = {name: dict(enumerate(self.statistics()[name][1])) for name in "gh"}
        margins["x"] = self.train["x"] @ self.planted / self.n
        p = cm.Matching(
            self.train,
            margins,
            on,
            distance=self.distance,
            bounds=self.bounds,
            base_weights=self.base,
        )
        leaves = p.weights, p.ratios, cp.Variable(name="t")
        p = p.subject_to([one(*leaves) for one in self.constraints])
        return p.penalize([one(*leaves) for one in self.penalties]), leaves[2]

    def plain(self, w, t):
        """The objective and the constraints, in plain CVXPY."""
        w, r = self.ratios_of(w)
        built_in = {"quadratic": QUADRATIC, "entropy": ENTROPY}
        if self.distance == "logit":
            built_in["logit"] = logit(*self.bounds)
        phi = built_in[self.distance].cvxpy if self.distance in built_in else self.distance
        kept, lower = np.flatnonzero(self.base), -1e3 if self.bounds[0] is None else self.bounds[0]
        objective = sum(one(w, r, t) for one in self.penalties) + cp.Constant(0)
        objective += self.base[kept] @ phi(r[kept]) / self.n if phi else 0
        constraints = [cp.sum(w) / self.n == 1, w >= lower * self.base]
        constraints.append(w <= (self.bounds[1] or 1e3) * self.base)
        for name, (F, target) in self.statistics().items():
            miss = F @ w / self.n - target
            if self.roles[name] == "soft":
                objective += 5 * len(target) / 2 * cp.sum_squares(miss)
            else:
                constraints.append(
                    cp.abs(miss) <= 0.02 if self.roles[name] == "banded" else miss == 0
                )
        return objective, constraints + [one(w, r, t) for one in self.constraints]

    def __str__(self):
        distance = "a function" if callable(self.distance) else self.distance
        return f"{self.n} rows, {distance}, {self.bounds}, {self.roles}: {'; '.join(self.words)}"


def judge(seed, method="auto"):
    """What came of a seed, and some detail."""
    case = Case(seed)
    try:
        with warnings.catch_warnings(action="error"):
            problem, t = case.problem()
            if problem.methods()[0] != "rows":
                return "not lifted", repr(problem)
            solution = problem.solve(method)
    except cm.InfeasibleError as error:
        return "false proof", str(error)
    except cm.CvxmatchError as error:
        return "undecided", str(error)
    except Exception:
        return "raw exception", traceback.format_exc()
    uses_t = any("- t)" in words for words in case.words)
    with warnings.catch_warnings(action="ignore"):
        shared = cp.Constant(solution.value(t) if uses_t else 0.0)
        objective, constraints = case.plain(cp.Constant(solution.weights), shared)
        miss = max(float(np.max(one.violation())) for one in constraints)
        if not (miss <= 2e-5 and abs(objective.value - solution.objective) <= 1e-5):
            return (
                "wrong answer",
                f"It misses by {miss}, at {objective.value}, not {solution.objective}.",
            )
        objective, constraints = case.plain(cp.Variable(case.n), cp.Variable())
        plain = cp.Problem(cp.Minimize(objective), constraints)
        try:
            plain.solve("CLARABEL")
        except cp.SolverError:
            return "not compared", ""
    if plain.status != cp.OPTIMAL:
        return "not compared", ""
    slack = 2e-5 * max(abs(plain.value), 1)
    if solution.objective > plain.value + slack:
        return "wrong answer", f"Its objective is {solution.objective}, and CVXPY's {plain.value}."
    if solution.certificate.lower_bound > plain.value + slack:
        return "false bound", f"{solution.certificate.lower_bound} is above {plain.value}."
    if solution.method != "rows":
        return "by the conic route", ""
    return ("proved" if solution.certificate.proved else "checked"), ""


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, nargs="?", default=1000)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--show", type=int, metavar="SEED", help="describe and judge one problem")
    options = parser.parse_args(arguments)
    if options.show is not None:
        print(Case(options.show), *judge(options.show, "rows"), sep="\n")
        return 0
    seeds, by_kind = range(options.first, options.first + options.count), defaultdict(list)
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, (kind, _) in zip(seeds, pool.map(judge, seeds, chunksize=5), strict=True):
            by_kind[kind].append(seed)
    for kind, found in by_kind.items():
        print(f"{kind:<20}{len(found):>6} ", *([] if kind == "proved" else found[:40]))
    is_decided = len(by_kind["undecided"]) < MOST_UNDECIDED * options.count
    return int(not is_decided or any(by_kind[kind] for kind in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
