"""A function of a row's ratio r, and of a few numbers τ that all the rows share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from .atoms import Atom, PerRow


class Jet(NamedTuple):
    """A value, with its first and second derivatives along some direction."""

    value: PerRow
    slope: PerRow
    curvature: PerRow


class Application(NamedTuple):
    """A factor times an atom of some functions."""

    factor: PerRow
    atom: Atom
    args: tuple[RowFunction, ...]


@dataclass(frozen=True)
class RowFunction:
    """constant + slope · r + Σ_k shared[k] · τ_k + Σ terms. Each number may differ by row."""

    constant: PerRow = 0.0
    slope: PerRow = 0.0
    shared: Mapping[int, PerRow] = field(default_factory=dict)
    terms: tuple[Application, ...] = ()

    @classmethod
    def of(cls, atom: Atom, *args: RowFunction) -> RowFunction:
        """An atom of some functions."""
        return cls(terms=(Application(1.0, atom, args),))

    def __add__(self, other: RowFunction) -> RowFunction:
        shared = {
            k: plus(self.shared.get(k, 0.0), other.shared.get(k, 0.0))
            for k in (*self.shared, *other.shared)
        }
        constant, slope = plus(self.constant, other.constant), plus(self.slope, other.slope)
        return RowFunction(constant, slope, shared, self.terms + other.terms)

    def __mul__(self, factor: PerRow) -> RowFunction:
        if _is(factor, 0):
            return RowFunction()
        return RowFunction(
            times(factor, self.constant),
            times(factor, self.slope),
            {k: times(factor, one) for k, one in self.shared.items()},
            tuple(term._replace(factor=times(factor, term.factor)) for term in self.terms),
        )

    def __sub__(self, other: RowFunction) -> RowFunction:
        return self + other * -1.0

    def jet(
        self,
        r: PerRow,
        tau: Floats,
        dr: PerRow = 1.0,
        dtau: Mapping[int, float] | None = None,
        with_value: bool = True,
    ) -> Jet:
        """The value and derivatives along a direction, which by default is that of r alone."""
        value = plus(self.constant, times(self.slope, r)) if with_value else 0.0
        slope, curvature = times(self.slope, dr), 0.0
        for k, factor in self.shared.items():
            value = plus(value, times(factor, float(tau[k]))) if with_value else 0.0
            slope = plus(slope, times(factor, (dtau or {}).get(k, 0.0)))
        for factor, atom, args in self.terms:
            term = _chain(atom, *(arg.jet(r, tau, dr, dtau) for arg in args))
            value = plus(value, times(factor, term.value)) if with_value else 0.0
            slope = plus(slope, times(factor, term.slope))
            curvature = plus(curvature, times(factor, term.curvature))
        return Jet(value, slope, curvature)

    def corners(self, tau: Floats) -> Iterator[PerRow]:
        """The ratios at which an atom of an affine argument has a corner."""
        for _, atom, (first, *_) in self.applications:
            if atom.corners and not first.terms:
                offset = first.jet(0.0, tau).value
                yield from (np.divide(corner - offset, first.slope) for corner in atom.corners)

    def nearest_corners(self, r: Floats, tau: Floats) -> Iterator[Floats]:
        """For each other atom that has corners, Newton's guess of where they are, from r."""
        for _, atom, (first, *_) in self.applications:
            if atom.corners and first.terms:
                value, slope, _ = first.jet(r, tau)
                yield from (r + (corner - value) / slope for corner in atom.corners)

    def at(self, rows: slice | Integers) -> RowFunction:
        """The same function on some of the rows."""
        is_all = isinstance(rows, slice) and rows == slice(None)
        return self if is_all or self.is_uniform else self.mapped(lambda one: pick(one, rows))

    def mapped(self, change: Callable[[PerRow], PerRow]) -> RowFunction:
        """The function with each of its numbers changed."""
        return RowFunction(
            change(self.constant),
            change(self.slope),
            {k: change(one) for k, one in self.shared.items()},
            tuple(
                Application(change(factor), atom, tuple(arg.mapped(change) for arg in args))
                for factor, atom, args in self.terms
            ),
        )

    def scattered(self, rows: Integers, length: int, elsewhere: float = 0.0) -> RowFunction:
        """From a function on some rows, one on all the rows that is constant on the rest."""

        def spread(values: PerRow, fill: float = 0.0) -> PerRow:
            if _is(values, fill):
                return fill
            everywhere = np.full(length, fill)
            everywhere[rows] = values
            return everywhere

        # Every atom is finite at 1.
        terms = (
            Application(spread(factor), atom, tuple(a.scattered(rows, length, 1.0) for a in args))
            for factor, atom, args in self.terms
        )
        shared = {k: spread(one) for k, one in self.shared.items()}
        return RowFunction(spread(self.constant, elsewhere), spread(self.slope), shared, (*terms,))

    @cached_property
    def applications(self) -> list[Application]:
        """Every atom in it, at any depth."""
        inner = (one for term in self.terms for arg in term.args for one in arg.applications)
        return [*self.terms, *inner]

    @cached_property
    def is_uniform(self) -> bool:
        """Whether it is the same function for every row."""
        numbers = [
            self.constant,
            self.slope,
            *self.shared.values(),
            *(t.factor for t in self.terms),
        ]
        args = (arg for term in self.terms for arg in term.args)
        return not any(map(np.ndim, numbers)) and all(arg.is_uniform for arg in args)

    @cached_property
    def is_piecewise_quadratic(self) -> bool:
        """Whether it is quadratic in r between the corners that `corners` gives."""
        return all(
            atom.degree and not any(arg.terms for arg in args) for _, atom, args in self.terms
        )

    @cached_property
    def uses(self) -> frozenset[int]:
        """The shared numbers that it depends on."""
        inner = (arg.uses for term in self.terms for arg in term.args)
        return frozenset(self.shared).union(*inner)


def _chain(atom: Atom, x: Jet, y: Jet | None = None) -> Jet:
    if y is None:
        f, f_x, f_xx = atom.derivatives(x.value)
        curvature = plus(times(f_xx, x.slope, x.slope), times(f_x, x.curvature))
        return Jet(f, times(f_x, x.slope), curvature)
    f, f_x, f_y, f_xx, f_xy, f_yy = atom.derivatives(x.value, y.value)
    curvature = plus(times(f_xx, x.slope, x.slope), times(f_yy, y.slope, y.slope))
    curvature = plus(curvature, times(f_xy, x.slope, y.slope, 2.0))
    curvature = plus(curvature, plus(times(f_x, x.curvature), times(f_y, y.curvature)))
    return Jet(f, plus(times(f_x, x.slope), times(f_y, y.slope)), curvature)


def _is(number: Any, value: float) -> bool:
    return isinstance(number, float) and number == value


def plus(one: PerRow, other: PerRow) -> PerRow:
    """A sum, with no pass over the rows to add zero."""
    return other if _is(one, 0) else one if _is(other, 0) else one + other


def times(*factors: PerRow) -> PerRow:
    """A product, with the fewest passes over the rows. A zero outweighs an infinity."""
    number, arrays = 1.0, []
    for factor in factors:
        if _is(factor, 0):
            return 0.0
        if isinstance(factor, float):
            number *= factor
        else:
            arrays.append(factor)
    product: PerRow = number
    for array in arrays:
        product = array if _is(product, 1) else product * array
    return product


def pick(values: PerRow, rows: Any) -> PerRow:
    """Some rows' values."""
    return values[rows] if isinstance(values, np.ndarray) and values.ndim else values
