"""One random problem, stated both to the oracle and to the package.

Weights are planted first. Targets, bounds and radii are then set so that those are feasible.
"""

import numpy as np

import cvxmatch as cm
from tests.fuzz import declarations, functions
from tests.fuzz.contradictions import contradict
from tests.fuzz.model import Equality, Model
from tests.fuzz.sample import Sample, magnitude, pick
from tests.fuzz.terms import add_term, draw_target, draw_terms


class Case:
    """A problem. The package's answer to it is `case.problem().solve(**case.solve_options)`.

    Attributes:
        model: The problem in natural units.
        total: The weights are this times the model's portions.
        counts: How much of each training row the target table has; None if the target is margins.
        declarations: Functions that each add a constraint or a penalty to a `cm.Matching`.
        contradiction: Why the problem is infeasible; None if it is feasible.
    """

    def __init__(self, seed, sample, terms, model, options, total, counts, population):
        self.seed, self.sample, self.terms, self.model = seed, sample, terms, model
        self.options, self.total, self.counts, self.population = options, total, counts, population
        self.on, self.margins, self.declarations, self.solve_options = [], {}, [], {}
        self.on_rows, self.penalty_scale, self.contradiction = False, 1.0, None

    @property
    def has_total(self):
        return self.options.get("total") != "free"

    @property
    def is_bounded(self):
        """Whether the bounds and the total keep every weight finite."""
        return np.isfinite([self.model.lower, self.model.upper]).sum() + self.has_total >= 2

    def problem(self):
        """A new `cm.Matching`."""
        train, target, options = self.sample.table(), self.margins, dict(self.options)
        if self.counts is not None and self.counts.dtype == int:
            target = train.loc[train.index.repeat(self.counts)].reset_index(drop=True)
        elif self.counts is not None:
            target = train[self.counts > 0].reset_index(drop=True)
            options["target_weights"] = self.counts[self.counts > 0]
        if self.counts is not None:
            target = target.assign(**{key: self.margins[key] for key in "uv" if key in train})
        problem = cm.Matching(train, target, self.on, **options)
        for declare in self.declarations:
            problem = declare(problem)
        return problem

    def __str__(self):
        options = {k: v for k, v in self.options.items() if k not in ("base_weights", "distance")}
        target = "margins" if self.counts is None else "a target table"
        return "\n".join(
            [
                f"Seed {self.seed}: {self.sample}",
                f"{self.model.distance.name} distance, {target}, {options}",
                *(f"  {part.name}" for part in self.model.parts),
                f"infeasible: {self.contradiction}" if self.contradiction else "feasible",
                f"solve options: {self.solve_options}",
            ]
        )


def draw(seed):
    rng = np.random.default_rng(seed)
    sample = Sample(rng)
    terms = draw_terms(rng, sample)
    amounts, counts = _plant(rng, sample, terms)
    model, bounds = _model(rng, sample.masses, amounts / amounts.sum())
    options, total = _options(rng, sample, model, bounds)
    case = Case(seed, sample, terms, model, options, total, counts, pick(rng, [1, 100, 54_321]))

    if case.has_total:
        model.parts.append(Equality("the total", np.ones((1, len(amounts))), np.ones(1), 1e-14))
    for term in terms:
        reached = term.matrix @ model.planted
        target = draw_target(rng, term, model.planted) if counts is None else reached
        add_term(rng, case, term, target)
    _declare(rng, case)
    if rng.random() < 0.1:
        contradict(rng, case)
    case.solve_options = _solve_options(rng, case)
    return case


def _plant(rng, sample, terms):
    """Weights that lean along the terms, and the counts of a target table if there is to be one."""
    scores = rng.normal(0, pick(rng, [0.05, 0.5]), len(sample.base))
    for matrix in [term.matrix for term in terms] + [sample.numbers["z"].natural[None]]:
        scores += rng.normal(0, 0.6, len(matrix)) @ matrix.clip(-4, 4)
    # Clipping puts many rows near the bounds, which makes the bounds bind at the optimum.
    spread = magnitude(rng, -1, 0.4)
    amounts = sample.base * np.exp((scores - np.median(scores)).clip(-spread, spread))
    hard = [term for term in terms if term.role == "hard" and not term.numbers]
    if hard and rng.random() < 0.15:
        levels = pick(rng, hard).matrix
        heaviest = (levels @ amounts).argmax()
        amounts *= 1 - pick(rng, np.delete(levels, heaviest, axis=0))
    if rng.random() < 0.7:
        return amounts, None
    if sample.weighting == "no":
        amounts = np.ceil(4 * amounts).astype(int)
    return amounts, amounts


def _model(rng, masses, planted):
    """A model that has only a distance and bounds, and the bounds on ratios as they are stated."""
    ratios = planted[masses > 0] / masses[masses > 0]
    lower = float(min(ratios.min(), 1) / (1 + magnitude(rng, -2.5, 0)))
    upper = float(max(ratios.max(), 1) * (1 + magnitude(rng, -2.5, 0)))
    kind = pick(rng, ["quadratic", "entropy", "logit", "written", "none"], [7, 6, 3, 2, 2])
    if kind == "logit":
        bounds = (pick(rng, [lower, 0.0, -0.5], [4, 2, 1]), upper)
        return Model(masses, functions.logit(*bounds), *bounds, planted), bounds
    bounds = (pick(rng, [0.0, lower, -0.5, -np.inf], [5, 3, 1, 2]), pick(rng, [upper, np.inf]))
    distance = {
        "quadratic": functions.QUADRATIC,
        "entropy": functions.ENTROPY,
        "written": pick(rng, functions.WRITTEN),
        "none": functions.NO_DISTANCE,
    }[kind]
    least = max(bounds[0], 0.0) if kind == "entropy" else bounds[0]
    return Model(masses, distance, least, bounds[1], planted), bounds


def _options(rng, sample, model, bounds):
    """Keywords for `cm.Matching`, and the total that they imply."""
    options, total, stretch = {"distance": model.distance.option}, float(sample.base.sum()), 1.0
    kind = pick(rng, ["default", "number", "free"], [6, 3, 1])
    if kind == "number":
        total = options["total"] = pick(rng, [1.0, magnitude(rng, -6, 9)])
    elif kind == "free":
        options["total"] = "free"
    if sample.weighting != "no":
        options["base_weights"], stretch = sample.base, total / float(sample.base.sum())
    stated = tuple(bound * stretch if np.isfinite(bound) else None for bound in bounds)
    options["bounds"] = None if stated == (None, None) else stated
    if rng.random() < 0.3:
        options["strength"] = magnitude(rng, -2, 4)
    return options, total


def _declare(rng, case):
    aimless = case.model.distance is functions.NO_DISTANCE
    if aimless and all(term.role != "soft" for term in case.terms):
        case.penalty_scale = magnitude(rng, -8, 8)
    where = pick(rng, ["nowhere", "statistics", "rows", "both"], [0.5 if aimless else 4, 4, 1, 1])
    if where in ("statistics", "both"):
        for _ in range(rng.integers(1, 4)):
            declarations.on_statistics(rng, case)
    if where in ("rows", "both"):
        case.on_rows = True
        for _ in range(rng.integers(1, 3)):
            declarations.on_rows(rng, case)


def _solve_options(rng, case):
    fast = case.model.distance.is_built_in and not case.on_rows
    plain = fast and not case.declarations
    methods = ["auto", "cvxpy", "reduced", "newton", "jacobi"]
    return {"method": pick(rng, methods, [40, 4, 3 * fast, 3 * plain, plain])}
