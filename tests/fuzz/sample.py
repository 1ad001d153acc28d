"""Random rows: base weights, columns of levels, and columns of numbers in disguise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


def pick(rng, options, odds=None):
    return options[rng.choice(len(options), p=odds and np.divide(odds, sum(odds)))]


def magnitude(rng, low, high):
    """A number between 10 ** low and 10 ** high."""
    return float(10 ** rng.uniform(low, high))


def indicators(codes):
    """A row of zeros and ones for each code that occurs, in ascending order."""
    return (np.unique(codes)[:, None] == codes).astype(float)


@dataclass(frozen=True)
class Numbers:
    """A column as the package sees it, with its mean and deviation under the base weights."""

    shown: np.ndarray
    offset: float
    unit: float

    @classmethod
    def of(cls, shown, masses):
        first = shown[masses.argmax()]
        offset = first + masses @ (shown - first)
        return cls(shown, float(offset), float(np.sqrt(masses @ (shown - offset) ** 2)))

    @property
    def natural(self):
        """The standardised values, worked back from the rounded ones that are shown."""
        return (self.shown - self.offset) / self.unit

    @property
    def rounding(self):
        return 1e-15 * (abs(self.offset) / self.unit + 10)


class Sample:
    """Rows with levels in g, h and k, and numbers in x, y and z. Often y is almost x."""

    def __init__(self, rng):
        rows = round(magnitude(rng, np.log10(8), np.log10(150)))
        self.weighting = pick(rng, ["no", "mild", "twelve orders of"], [4, 3, 3])
        orders = {"no": 0, "mild": 1, "twelve orders of": 12}[self.weighting]
        base = 10 ** (orders * rng.uniform(-0.5, 0.5, rows))

        # Rows of base weight zero repeat the levels of others, and have numbers far from all.
        idle = rng.integers(1, 4) if orders and rng.random() < 0.25 else 0
        order = rng.permutation(rows + idle)
        source = np.r_[np.arange(rows), rng.integers(rows, size=idle)][order]
        self.kept = order < rows
        self.base = base[source] * self.kept * (magnitude(rng, -3, 3) if orders else 1)
        self.masses = self.base / self.base.sum()

        common = rng.standard_normal(rows)
        self.codes = {name: _codes(rng, common)[source] for name in "ghk"}
        values = {name: _values(rng, common)[source] + 1e3 * ~self.kept for name in "xyz"}
        values = {name: Numbers.of(column, self.masses).natural for name, column in values.items()}
        self.closeness = magnitude(rng, -7, -2) if rng.random() < 0.25 else None
        farthest = dict.fromkeys("xyz", 7)
        if self.closeness:
            values["y"] = values["x"] + self.closeness * values["y"]
            # Rounding must leave six digits of the difference, or it would decide the answer.
            farthest["x"] = farthest["y"] = min(7, 10 + np.log10(self.closeness))
        self.numbers = {name: self.disguise(rng, values[name], farthest[name]) for name in values}

    def disguise(self, rng, values, farthest=7):
        unit = magnitude(rng, -12, 12) if rng.random() < 0.7 else 1.0
        offset = pick(rng, [-1, 0, 1], [1, 3, 2]) * magnitude(rng, 0, farthest)
        return Numbers.of(unit * (values + offset), self.masses)

    def edges(self, rng, column):
        """Cuts at some of a column's own values, which leave no bin empty, and each row's bin."""
        shown = self.numbers[column].shown
        inner = np.unique(shown[self.kept])[1:]
        edges = np.sort(rng.choice(inner, min(rng.integers(1, 5), len(inner)), replace=False))
        return edges.tolist(), np.digitize(shown, edges)

    def table(self):
        return pd.DataFrame(self.codes | {name: c.shown for name, c in self.numbers.items()})

    def __str__(self):
        words = f"{len(self.base)} rows, {self.weighting} base weights, {sum(~self.kept)} zero"
        if self.closeness:
            words += f"; y is within {self.closeness:.0e} of x"
        for name, column in self.numbers.items():
            words += f"\n{name}: mean {column.offset:.3g}, deviation {column.unit:.3g}"
        return words


def _codes(rng, common):
    """Two to six levels of uneven sizes, numbered from 0."""
    ranks = (common + rng.standard_normal(len(common))).argsort().argsort()
    cuts = rng.choice(np.arange(1, len(common)), rng.integers(1, 6), replace=False)
    return np.digitize(ranks, np.sort(cuts))


def _values(rng, common):
    normal = 0.6 * common + 0.8 * rng.standard_normal(len(common))
    shape = pick(rng, ["normal", "lognormal", "Cauchy", "outlier", "whole"], [4, 2, 2, 1, 1])
    if shape == "lognormal":
        return np.exp(2 * normal)
    if shape == "Cauchy":
        return normal / abs(rng.standard_normal(len(common)))
    if shape == "outlier":
        normal[0] = magnitude(rng, 2, 6)
    return normal.argsort().argsort() * 5 // len(common) if shape == "whole" else normal
