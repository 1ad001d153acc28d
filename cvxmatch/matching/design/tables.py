"""From a user's tables and terms to fitted terms and their design."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...core.arrays import Array
from ...core.blocks import add_each
from ...core.errors import InputError
from ...tables.fitted import FittedTerm
from ...tables.levels import Coded
from ...tables.margins import Margins
from ...tables.partitioned import PartitionedTable, open_table
from ...tables.table import Table, check_kinds
from ...tables.tallies import Moments, Tally, summarise
from ...tables.term import Context, Measured, Term, columns_of
from ...tables.terms import Cross, Levels, infer
from .design import Design, PartitionedDesign, block_of


class TablePair:
    """The training table and its target, to which any term can be fitted.

    Attributes:
        variables: The CVXPY variables handed out so far, which derived problems share.
    """

    def __init__(
        self, train: Any, target: Any, bins: int, base_weights: Any, target_weights: Any
    ) -> None:
        self.train = open_table(train, "the training table", base_weights, "base_weights")
        self.target: Table | Margins
        if not isinstance(target, Mapping):
            self.target = open_table(target, "the target table", target_weights, "target_weights")
        elif target_weights is None:
            self.target = Margins(target)
        else:
            raise InputError("target_weights are for a target table; margins have no rows.")
        table = self.target if isinstance(self.target, Table) else None
        self._context = Context(self.train, table, bins)
        self._unmatched: dict[Term, Sequence[FittedTerm]] = {}
        self._coded: dict[FittedTerm, Array] = {}
        self.variables: dict[FittedTerm | None, Any] = {}

    def terms(self, on: Any) -> list[Term]:
        """The terms that the option `on` stands for."""
        if on is None:
            on = self._everything()
        elif isinstance(on, str) or not isinstance(on, Iterable):
            on = [on]
        if isinstance(self.target, Margins):
            return list(map(self.target.infer, on))
        return [infer(item, self._context) for item in on]

    def categorical(self, item: Any) -> Term:
        """The `Levels`, `Bins` or `Cross` that a name stands for, even if the target lacks it."""
        plain = Cross(*item) if isinstance(item, tuple) else Levels(item)
        if isinstance(self.target, Margins) and self.target.has(Levels(item)):
            return plain
        return infer(item, self._context_for(plain))

    def fit(self, terms: Sequence[Term], targeted: bool = True) -> Design:
        """Fit terms to the training table and, unless told not to, to the target."""
        target, unfitted = self.target if targeted else None, dict[str, FittedTerm]()
        for term in terms:
            try:
                hash(term)
            except TypeError as error:
                raise InputError(
                    f"{term.title!r} must be frozen, with tuples for lists: {error}."
                ) from None
            if isinstance(target, Table):
                check_kinds(term.reads(), self.train, target)
            elif target is not None:
                target.check_kind(term, self.train)
            for encoder in term.fit(self._context if targeted else self._context_for(term)):
                name = title = encoder.name or term.title
                number = 1
                while name in unfitted:
                    number += 1
                    name = f"{title} ({number})"
                unfitted[name] = FittedTerm(name, term, encoder)
        if isinstance(self.train, PartitionedTable):
            return self._fit_partitions(list(unfitted.values()), target)
        return self._fit_in_memory(list(unfitted.values()), target)

    def fit_unmatched(self, term: Term) -> Sequence[FittedTerm]:
        """Fit a term that only declarations use, with a target if there is one for it."""
        if term.bare not in self._unmatched:
            self._unmatched[term.bare] = self.fit([term], self._covers(term)).terms
        return self._unmatched[term.bare]

    def design(self, terms: Sequence[FittedTerm]) -> Design:
        """The design of any fitted terms, which may come from other tables."""
        if isinstance(self.train, PartitionedTable):
            return PartitionedDesign(self.train, terms, None)
        parts = [self._coded[t] if t in self._coded else t.encode(self.train) for t in terms]
        return Design(
            self.train, terms, block_of(parts, [len(t.levels) for t in terms], self.train)
        )

    def _fit_in_memory(self, terms: list[FittedTerm], target: Table | Margins | None) -> Design:
        """Levels are counted together, from the packed codes that the solver will use again."""
        found, parts = [term.encoder.encode(self.train) for term in terms], list[Array]()
        for index, data in enumerate(found):
            if not isinstance(data, Coded | Measured):
                raise InputError(f"{terms[index].name!r} must return as_levels() or as_means().")
            values = data.values if isinstance(data, Measured) else data.codes
            if values.shape[-1] != len(self.train):
                raise InputError(f"{terms[index].name!r} must give one value for each row.")
            if isinstance(data, Measured):
                moments, values = Moments.centring(data, self.train)
                terms[index] = terms[index].with_means(moments, target)
                values.T[...] *= 1 / terms[index].scale
            parts.append(values)
        rows = block_of(parts, [len(data.levels) for data in found], self.train)
        for index, (data, span) in enumerate(zip(found, rows.spans, strict=True)):
            if not isinstance(data, Measured):
                tally = Tally(data.levels, rows.merged.base_sums[span])
                terms[index] = terms[index].with_shares(tally, target)
                parts[index] = data.recoded(terms[index].levels).codes
        self._coded.update(zip(terms, parts, strict=True))
        if all(term.levels is data.levels for term, data in zip(terms, found, strict=True)):
            return Design(self.train, terms, rows)
        return self.design(terms)

    def _fit_partitions(self, terms: list[FittedTerm], target: Table | Margins | None) -> Design:
        parts, encoders = self.train.parts(columns_of(terms)), [term.encoder for term in terms]
        found = parts.reduce(lambda part: [summarise(one, part) for one in encoders], add_each)
        for index, (term, summary) in enumerate(zip(terms, found, strict=True)):
            if isinstance(summary, Moments):
                terms[index] = term.with_means(summary, target)
            else:
                terms[index] = term.with_shares(summary.in_order(term.name), target)
        return self.design(terms)

    def _covers(self, term: Term) -> bool:
        if isinstance(self.target, Margins):
            return self.target.has(term)
        return set(term.reads() or ()) <= set(self.target.names)

    def _context_for(self, term: Term) -> Context:
        """Where the target lacks a term's columns, the training table alone says how to read it."""
        return self._context if self._covers(term) else replace(self._context, target=self.train)

    def _everything(self) -> Sequence[Any]:
        if isinstance(self.target, Margins):
            return self.target.keys()
        if not (self.train.is_array and self.target.is_array):
            raise InputError(
                "Say which columns to match, as in on=['age', 'region']. There is no default for "
                "two tables, because it would match on labels and ids too."
            )
        ours, theirs = (
            [name for name in table.names if name != table.weight_column]
            for table in (self.train, self.target)
        )
        if ours != theirs:
            raise InputError(
                f"The training array has {len(ours)} columns and the target has {len(theirs)}. "
                "Say which to match with on=[...]."
            )
        return ours
