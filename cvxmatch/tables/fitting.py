"""Fixing terms' edges and axes, once for all the problems that share them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .term import Context, Term
from .terms import Total, infer


@dataclass(frozen=True)
class Fitter:
    """Reads terms from one pair of tables. The groups of a problem all use that of the whole.

    Attributes:
        by: The columns that split those tables into groups.
        is_shared: Whether other problems use it, so that what it fits is worth keeping.
    """

    context: Context
    by: Sequence[Hashable] = ()
    is_shared: bool = False
    _terms: dict[Any, Term] = field(default_factory=dict)
    _encoders: dict[Any, Sequence[Term]] = field(default_factory=dict)

    def infer(self, item: Any, in_target: bool = True) -> Term:
        """The term that a column's name stands for."""
        if isinstance(item, Term) or not isinstance(item, Hashable):
            return infer(item, self.context)
        if (item, in_target) not in self._terms:
            self._terms[item, in_target] = infer(item, self._context(in_target))
        return self._terms[item, in_target]

    def encoders(self, term: Term, in_target: bool, total: float | None) -> Sequence[Term]:
        """What a term's `fit` gives, where the weights are to have some total."""
        if isinstance(term, Total) or not self.is_shared:
            return term.fit(replace(self._context(in_target), total=total))
        if (term, in_target) not in self._encoders:
            self._encoders[term, in_target] = term.fit(self._context(in_target))
        return self._encoders[term, in_target]

    def _context(self, in_target: bool) -> Context:
        """Where the target lacks a term's columns, the training table alone says how to read it."""
        return self.context if in_target else replace(self.context, target=self.context.train)
