"""Random constraints and penalties, which the planted weights meet with room to spare."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import cvxmatch as cm
from tests.fuzz import functions as f
from tests.fuzz.model import Equality, Limit, Penalty
from tests.fuzz.sample import indicators, magnitude, pick


@dataclass(frozen=True)
class Quantity:
    """A vector that is `matrix @ portions` in natural units.

    The package sees `expression(problem)`, which is offset + unit times that.
    """

    name: str
    matrix: np.ndarray
    expression: Callable
    unit: float = 1.0
    offset: float = 0.0
    rounding: float = 1e-14

    def shown(self, natural):
        return self.offset + self.unit * natural


def _means(name, numbers, matrix, expression):
    return Quantity(name, matrix, expression, numbers.unit, numbers.offset, numbers.rounding)


def draw_mean(rng, case):
    sample, column = case.sample, pick(rng, "xyz")
    numbers = sample.numbers[column]
    if rng.random() < 0.2:
        array = sample.disguise(rng, numbers.natural)
        return _means(
            f"mean(array of {column})", array, array.natural[None], lambda p: p.mean(array.shown)
        )
    fixed = [term for term in case.terms if term.kind is cm.Levels and term.role == "hard"]
    if fixed and rng.random() < 0.3:
        term = pick(rng, fixed)
        shares = term.matrix @ case.model.planted
        where = {term.key: int(shares.argmax())}
        matrix = term.matrix[[shares.argmax()]] * numbers.natural / shares.max()
        name = f"mean({column}, where={where})"
        return _means(name, numbers, matrix, lambda p: p.mean(column, where=where))
    return _means(f"mean({column})", numbers, numbers.natural[None], lambda p: p.mean(column))


def draw_shares(rng, case):
    """The shares of a column's levels or bins. A margin fits only the term it was given for."""
    matched = {term.key: term for term in case.terms}.get("z")
    column = pick(rng, "ghk" if matched and matched.numbers else "ghkz")
    if column != "z":
        term, matrix = cm.Levels(column), indicators(case.sample.codes[column])
    elif matched:
        term, matrix = cm.Bins(column, **matched.options), matched.matrix
    else:
        edges, bins = case.sample.edges(rng, column)
        term, matrix = cm.Bins(column, edges=edges, name=f"z cut at {edges}"), indicators(bins)
    return Quantity(f"share({column})", matrix, lambda p: p.share(term))


def draw_statistic(rng, case):
    """One number. A mean needs a fixed total."""
    if case.has_total and rng.random() < 0.75:
        return draw_mean(rng, case)
    column = pick(rng, "ghk")
    matrix = indicators(case.sample.codes[column])
    level = int(rng.integers(len(matrix)))
    return Quantity(f"share({column}, {level})", matrix[[level]], lambda p: p.share(column, level))


def draw_sum(rng, case):
    column, unit = pick(rng, "xyz"), magnitude(rng, -12, 12)
    values = case.sample.numbers[column].natural + rng.normal()
    return Quantity(
        f"{column} @ weights",
        values[None],
        lambda p: (unit * values) @ p.weights,
        unit * case.total,
    )


def weights_over(case, size):
    """The weights, of which one natural unit is `size` times the total."""
    matrix = np.eye(len(case.sample.base)) / size
    return Quantity("weights", matrix, lambda p: p.weights, size * case.total)


def on_statistics(rng, case):
    kind = pick(rng, ["one", "shares", "means", "divergence"], [5, 3, case.has_total, 1])
    if kind == "one":
        return _on_number(rng, case, draw_statistic(rng, case))
    quantity = _standardised_means(case) if kind == "means" else draw_shares(rng, case)
    reached = quantity.matrix @ case.model.planted
    if kind == "divergence" and reached.min() > 0:
        reference = (reached + 0.02) * rng.lognormal(0, 0.3, len(reached))
        return _declare(rng, case, quantity, f.divergence(reference / reference.sum()), 0 * reached)
    atom = pick(rng, [*f.SIZES, f.HIGHEST, f.LOWEST])
    return _declare(rng, case, quantity, atom, _near(rng, reached))


def on_rows(rng, case):
    model, sample = case.model, case.sample
    kind = pick(rng, ["cap", "ratio cap", "ess", "largest", "change", "sum"], [2, 1, 2, 1, 2, 2])
    zeros = np.zeros(len(sample.base))
    if kind == "cap":
        weights = weights_over(case, max(model.planted.max(), model.masses.max()))
        _declare(rng, case, weights, f.HIGHEST, zeros)
    elif kind == "ratio cap":
        kept = np.flatnonzero(sample.kept)
        ratios = Quantity(
            "weights / base",
            np.eye(len(zeros))[kept] / model.masses[kept, None],
            lambda p: p.weights[kept] / sample.base[kept],
            case.total / sample.base.sum(),
        )
        _declare(rng, case, ratios, f.HIGHEST, zeros[kept])
    elif kind == "ess":
        add_min_ess(case, (1 - magnitude(rng, -3, -0.5)) / (model.planted @ model.planted))
    elif kind == "largest":
        _declare(rng, case, weights_over(case, 1), f.largest(int(rng.integers(2, 6))), zeros)
    elif kind == "change":
        atom = pick(rng, [f.NORM1, f.NORM2, f.SQUARES], [3, 1, 1])
        _declare(rng, case, weights_over(case, 1), atom, model.masses)
    else:
        _on_number(rng, case, draw_sum(rng, case))


def add_min_ess(case, size):
    atom, rows = f.ess_shortfall(size), len(case.sample.base)
    case.model.parts.append(Limit(atom.name, np.eye(rows), np.zeros(rows), 1e-14, atom, 0.0))
    case.declarations.append(lambda p: p.subject_to(p.min_ess(size)))


def add_limit(case, quantity, atom, centre, most, style="plain"):
    """Require atom(quantity − centre) ≤ most."""
    name = f"{atom.name} of {quantity.name} ≤ {most:.3g}, {style}"
    case.model.parts.append(Limit(name, quantity.matrix, centre, quantity.rounding, atom, most))

    def declare(p):
        if style == "plain" and atom is f.HIGHEST:
            return p.subject_to(quantity.expression(p) <= quantity.shown(centre + most))
        if style == "plain" and atom is f.LOWEST:
            return p.subject_to(quantity.expression(p) >= quantity.shown(centre - most))
        value, definitions = _written(p, quantity, atom, centre, style)
        limit = most * quantity.unit**atom.degree
        limit = cp.Parameter(value=limit) if style == "parameter" else limit
        return p.subject_to(*definitions, value <= limit)

    case.declarations.append(declare)


def _add_penalty(case, quantity, atom, centre, weight, style):
    name = f"penalty {weight:.3g} · {atom.name} of {quantity.name}, {style}"
    # A variable of the user's meets its definition only to the certificate's tolerance.
    rounding = quantity.rounding + 1e-6 * (style == "variable")
    case.model.parts.append(Penalty(name, quantity.matrix, centre, rounding, atom, weight))

    def declare(p):
        value, definitions = _written(p, quantity, atom, centre, style)
        factor = weight / quantity.unit**atom.degree
        factor = cp.Parameter(nonneg=True, value=factor) if style == "parameter" else factor
        return (p.subject_to(*definitions) if definitions else p).penalize(factor * value)

    case.declarations.append(declare)


def _written(p, quantity, atom, centre, style):
    """The atom in the package's units, and the constraints that define any variable in it."""
    gap = quantity.expression(p) - quantity.shown(centre)
    if style != "variable":
        return atom.cvxpy(gap, quantity.unit), []
    if atom is f.NORM1:
        above, below = (cp.Variable(len(centre), nonneg=True) for _ in range(2))
        return cp.sum(above + below), [gap == above - below]
    ceiling = cp.Variable()
    return ceiling, [atom.cvxpy(gap, quantity.unit) <= ceiling]


def _declare(rng, case, quantity, atom, centre):
    """Make a constraint or a penalty of atom(quantity − centre)."""
    style = pick(rng, ["plain", "parameter", "variable"], [6, 1, 1.5 * (atom.degree == 1)])
    if rng.random() < 0.4 and (case.is_bounded or not atom.falls):
        weight = case.penalty_scale * magnitude(rng, *pick(rng, [(-2, 1), (-5, 5)]))
        _add_penalty(case, quantity, atom, centre, weight, style)
    else:
        value = atom(quantity.matrix @ case.model.planted - centre)
        room = abs(value) * magnitude(rng, -2.5, -0.3) + 1e-5 ** max(atom.degree, 1)
        add_limit(case, quantity, atom, centre, value + room, style)


def _on_number(rng, case, quantity):
    reached = quantity.matrix @ case.model.planted
    kind = pick(rng, ["equality", "linear", "size", "decreasing"], [1, 3, 4, 2])
    if kind == "equality":
        name, wanted = f"{quantity.name} == {reached[0]:.3g}", quantity.shown(reached[0])
        case.model.parts.append(Equality(name, quantity.matrix, reached, quantity.rounding))
        case.declarations.append(lambda p: p.subject_to(quantity.expression(p) == wanted))
    elif kind == "decreasing":
        _declare(rng, case, quantity, pick(rng, f.DECREASING), reached - rng.uniform(0.05, 0.6))
    else:
        linear, sizes = [f.HIGHEST, f.LOWEST], [f.ABS, f.POS, f.SQUARE, f.HUBER]
        atom = pick(rng, linear if kind == "linear" else sizes)
        _declare(rng, case, quantity, atom, _near(rng, reached))


def _standardised_means(case):
    columns = {name: case.sample.numbers[name] for name in "xyz"}
    return Quantity(
        "standardised means",
        np.array([column.natural for column in columns.values()]),
        lambda p: cp.hstack([(p.mean(name) - c.offset) / c.unit for name, c in columns.items()]),
        rounding=sum(column.rounding for column in columns.values()),
    )


def _near(rng, values):
    signs = rng.choice([-1, 1], len(values))
    return values + signs * rng.uniform(0.3, 1, len(values)) * magnitude(rng, -3, -0.5)
