"""Targets that are given as a dict of margins."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError, suggestion
from .column import ORDERED, as_number
from .derived import Expectations
from .levels import Level, canonical, kind_of, spelt
from .rounding import Sizes, check_sums, common_count, leeway
from .table import Table
from .tallies import Tally
from .term import Term
from .terms import Bins, Cross, Levels, ManyColumns, Mean, Total


class Margins:
    """Shares, percentages or counts for levels, and numbers for means."""

    def __init__(self, margins: Mapping[Hashable, Any], on: Iterable[Any] = ()) -> None:
        """The terms in `on` say which margins count units, and so have a sum of their own."""
        self._margins = {key: _tidy(key, margin) for key, margin in margins.items()}
        self._terms = {key.bare: key for key in self._margins if isinstance(key, Term)}
        self._mean_kinds = {
            key: kind_of(canonical(margin[()] if isinstance(margin, np.ndarray) else margin))
            for key, margin in margins.items()
            if isinstance(self._margins[key], float)
        }
        of_units = [self._get(t) for t in (*margins, *on) if isinstance(t, Term) and t.per]
        self._sizes: dict[Hashable, Sizes] = {}
        self._unit_sizes: dict[Hashable, Sizes] = {}
        for key, margin in self._margins.items():
            if isinstance(margin, dict | list):
                counts_units = any(margin is one for one in of_units)
                (self._unit_sizes if counts_units else self._sizes)[key] = _sizes(margin)
        check_sums(self._sizes)
        check_sums(self._unit_sizes)

    @property
    def count(self) -> float | None:
        """What the margins sum to, if they are counts."""
        return common_count(list(self._sizes.values()))

    @property
    def unit_count(self) -> float | None:
        """The same of the margins that count units."""
        return common_count(list(self._unit_sizes.values()))

    def leeway(self, term: Term, shares: Floats) -> Floats:
        """How far rounding may have moved each of a term's target shares."""
        others = self._unit_sizes if term.per else self._sizes
        return leeway(_sizes(self._find(term)), shares, list(others.values()))

    def keys(self) -> list[Hashable]:
        """The columns, tuples of columns or terms that have a target."""
        return list(self._margins)

    def has(self, term: Term) -> bool:
        """Whether there is a margin of the right form for a term."""
        margin = self._get(term)
        if isinstance(margin, np.ndarray):
            return True
        if isinstance(margin, list):
            return isinstance(term, Bins) and term.edges is not None
        if isinstance(margin, dict):
            return not isinstance(term, Mean | Total | Bins)
        return margin is not None and not isinstance(term, Levels | Cross | Bins)

    def infer(self, item: Any) -> Term:
        """The term that a key stands for, which the form of its margin decides."""
        if isinstance(item, Term):
            return item
        if isinstance(item, tuple):
            return Cross(*item)
        levels = Levels(item)
        return levels if isinstance(self._find(levels), dict | list) else Mean(item)

    def check_kind(self, term: Term, train: Table) -> None:
        """Refuse a date as the mean of numbers, and the like."""
        if isinstance(term, Mean) and (theirs := self._mean_kinds.get(term.key)):
            ours = train.preview(term.key).kind
            if ours in ORDERED and ours != theirs:
                raise InputError(
                    f"Column {term.key!r} holds {ours}, but its target is a mean of {theirs}. "
                    "Give both one type."
                )

    def means(self, term: Term, count: int) -> Floats:
        """The targets of a term's means."""
        margin = self._find(term)
        if isinstance(margin, dict | list):
            raise InputError(f"{term.title!r} is a mean, so its target must be one number.")
        return checks.vector(f"The target of {term.title!r}", np.atleast_1d(margin), count)

    def shares(self, term: Term, bins: Sequence[Level], example: Level) -> Tally:
        """The size of each level that a term's margin lists."""
        margin = self._find(term)
        if isinstance(margin, list):
            margin = _by_bin(term, bins, margin)
        elif not isinstance(margin, dict):
            raise InputError(f"{term.title!r} needs a share for each level, not one number.")
        elif isinstance(term, Cross):
            for cell in margin:
                if not isinstance(cell, tuple) or len(cell) != len(term.parts):
                    raise InputError(
                        f"The cells of {term.title!r} are tuples such as "
                        f"{spelt(example)}, not {spelt(cell)}."
                    )
        return Tally(list(margin), np.fromiter(margin.values(), float, len(margin)))

    def key_of(self, term: Term) -> Hashable:
        """Where a term's margin is listed, if it is: under the term, its name or its columns."""
        if self._terms and term.bare in self._terms:
            return self._terms[term.bare]
        return term.name if term.name is not None and term.name in self._margins else term.key

    def _get(self, term: Term) -> Any:
        if isinstance(key := self.key_of(term), ManyColumns):
            means = [self._margins.get(name) for name in key]
            return np.array(means) if all(isinstance(mean, float) for mean in means) else None
        return self._margins.get(key)

    def _find(self, term: Term) -> Any:
        if (margin := self._get(term)) is None:
            key = term.key
            if isinstance(key, ManyColumns):
                key = next(k for k in key if not isinstance(self._margins.get(k), float))
            what = "margin" if key is term.key else "mean"
            raise InputError(
                f"The target has no {what} for {key!r}. {suggestion(key, self._margins)}"
            )
        return margin


def _sizes(margin: dict[Level, float] | list[float]) -> Sizes:
    values = margin.values() if isinstance(margin, dict) else margin
    return Sizes(np.fromiter(values, float, len(margin)))


def _by_bin(term: Term, bins: Sequence[Level], sizes: list[float]) -> dict[Level, float]:
    if not isinstance(term, Bins) or term.edges is None:
        raise InputError(
            f"A list of shares for {term.title!r} is for Bins with edges, such as "
            f"on=[cm.Bins({term.key!r}, edges=[...])]. For levels, give a dict."
        )
    if len(sizes) - len(bins) not in (0, 1):
        raise InputError(
            f"The edges of {term.title!r} make {len(bins)} bins, but its margin lists "
            f"{len(sizes)} shares. One more, last, may stand for missing values."
        )
    return dict(zip([*bins, None], sizes, strict=False))


def _tidy(key: Hashable, margin: Any) -> dict[Level, float] | list[float] | Floats | float:
    if isinstance(key, Expectations) or (
        isinstance(key, Mean) and isinstance(key.key, ManyColumns)
    ):
        what = f"The targets of {type(key).__name__}"
        if hasattr(margin, "items") and isinstance(key, Mean):  # Columns go by name.
            margin = [margin.get(name, math.nan) for name in key.reads()]
        if not np.isfinite(means := checks.floats(what, margin)).all():
            raise InputError(f"{what} must be finite, not {margin!r:.200}.")
        return means
    if hasattr(margin, "items"):
        plain = margin if type(margin) is dict else dict(margin.items())
        if len(plain) == len(margin) and _is_tidy(plain):
            return plain
        sizes = {canonical(level): _size(key, level, size) for level, size in margin.items()}
        if len(sizes) < len(margin):
            raise InputError(f"The margin of {key!r} lists a level twice.")
        return sizes
    if isinstance(margin, list | tuple) or (isinstance(margin, np.ndarray) and margin.ndim):
        return [_size(key, position, size) for position, size in enumerate(margin)]
    mean = canonical(margin[()] if isinstance(margin, np.ndarray) else margin)
    if mean is None or kind_of(mean) not in ORDERED or not math.isfinite(as_number(mean)):
        raise InputError(
            f"The target of {key!r} must be a dict of levels, a list for bins or a finite mean, "
            f"not {margin!r}."
        )
    return as_number(mean)


def _is_tidy(sizes: dict[Any, Any]) -> bool:
    """Whether a margin needs no work level by level, which is slow when there are very many."""
    values = sizes.values()
    plain = set(map(type, sizes)) <= {int, str} and set(map(type, values)) <= {int, float}
    return plain and min(values, default=-1) >= 0 and sum(values) < 1e300


def _size(key: Hashable, level: Level, size: Any) -> float:
    number = size if type(size) is float else canonical(size)
    if not (isinstance(number, (int, float)) and 0 <= number < math.inf):
        raise InputError(
            f"The margin of {key!r} gives {level!r} the share {size!r}; shares are finite numbers "
            "of at least 0. (A dict is always margins: pass target rows as a table.)"
        )
    return float(number)
