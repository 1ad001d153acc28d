"""Random terms, with targets that the planted weights can meet."""

import math
from dataclasses import dataclass

import numpy as np

import cvxmatch as cm
from tests.fuzz.functions import NORM_INF, SQUARES
from tests.fuzz.model import Equality, Limit, Penalty
from tests.fuzz.sample import Numbers, indicators, magnitude, pick


@dataclass
class Term:
    """A term before it has a target.

    Attributes:
        key: Its key in a dict of margins.
        kind, arguments, options: What makes the package's term.
        role: "hard", "soft" or "banded".
        levels: The keys of its margin, if that is a dict.
        numbers: Its column, if it is a mean.
    """

    key: object
    kind: type
    arguments: tuple
    options: dict
    role: str
    matrix: np.ndarray
    levels: list | None = None
    numbers: Numbers | None = None

    def __str__(self):
        return f"{self.role} {self.kind.__name__}({self.key})"


def mean_term(name, numbers, role):
    return Term(name, cm.Mean, (name,), {}, role, numbers.natural[None], numbers=numbers)


def draw_terms(rng, sample):
    keys = ["g", "h", "k", ("g", "h"), "x", "y", "z"]
    chosen = {keys[i] for i in rng.choice(len(keys), rng.integers(1, 5), replace=False)}
    if sample.closeness and rng.random() < 0.6:
        chosen |= {"x", "y"}
    odds = pick(rng, [[1, 0, 0], [0, 1, 0], [3, 2, 2]], [4, 1, 5])
    roles = ["hard", "soft", "banded"]
    return [_term(rng, sample, key, pick(rng, roles, odds)) for key in keys if key in chosen]


def _term(rng, sample, key, role):
    if isinstance(key, tuple):
        first, second = (sample.codes[name] for name in key)
        cells = 10 * first + second
        levels = [divmod(cell, 10) for cell in np.unique(cells).tolist()]
        return Term(key, cm.Cross, key, {}, role, indicators(cells), levels)
    if key in sample.codes:
        matrix = indicators(sample.codes[key])
        return Term(key, cm.Levels, (key,), {}, role, matrix, list(range(len(matrix))))
    if rng.random() < 0.3:
        edges, bins = sample.edges(rng, key)
        return Term(key, cm.Bins, (key,), {"edges": edges}, role, indicators(bins))
    return mean_term(key, sample.numbers[key], role)


def draw_target(rng, term, planted):
    """The planted statistics; or, for a term that is not hard, often some others."""
    reached = term.matrix @ planted
    if term.role == "hard" or rng.random() < 0.2:
        return reached
    if term.numbers:
        return reached + rng.normal() * magnitude(rng, -3, 0.5)
    target = reached + magnitude(rng, -2, 0) * (rng.dirichlet(np.ones(len(reached))) - reached)
    if rng.random() < 0.15:
        target[target.argmin()] = 0
    return target / target.sum()


def add_term(rng, case, term, target):
    """Put a term in the model and in the package's arguments."""
    model, options = case.model, dict(term.options)
    rounding = term.numbers.rounding if term.numbers else 1e-14
    common = (str(term), term.matrix, target, rounding)
    shared = case.options.get("strength")
    if term.role == "hard":
        size = 1.0 if term.numbers else np.maximum(target, term.matrix @ model.masses)
        model.parts.append(Equality(*common, size))
        if shared:
            options["strength"] = math.inf
    elif term.role == "soft":
        if not shared or rng.random() < 0.3:
            options["strength"] = magnitude(rng, -2, 4)
        weight = options.get("strength", shared) * len(target) / 2
        model.parts.append(Penalty(*common, SQUARES, weight))
    else:
        needed = abs(term.matrix @ model.planted - target).max()
        options["within"] = float(needed + magnitude(rng, -4, -1))
        model.parts.append(Limit(*common, NORM_INF, options["within"]))
    case.on.append(term.kind(*term.arguments, **options))
    case.margins[term.key] = _margin(term, target, case.population)


def _margin(term, target, population):
    if term.numbers:
        return float(term.numbers.offset + term.numbers.unit * target[0])
    counts = (population * target).tolist()
    return dict(zip(term.levels, counts, strict=True)) if term.levels else counts
