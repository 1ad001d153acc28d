"""From a user's tables and terms to fitted terms and their design."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from ...core import checks
from ...core.arrays import Array
from ...core.blocks import add_each
from ...core.errors import Advice, InputError
from ...tables.counts import check_not_counts, is_table_of_counts
from ...tables.fitted import FittedTerm, IsMissing
from ...tables.fitting import Fitter
from ...tables.levels import Coded
from ...tables.margins import Margins
from ...tables.partition import Units
from ...tables.partitioned import PartitionedTable, open_table
from ...tables.reconciling import reconcile
from ...tables.snapshots import is_sparse
from ...tables.table import Table, check_kinds
from ...tables.tallies import Moments, Tally, summarise
from ...tables.term import Context, Measured, Missing, Term, column_list, columns_of
from ...tables.terms import MOST_BINS, Cross, Levels, ManyColumns, Mean, Total
from ...tables.wide import WideValues
from .design import Design, PartitionedDesign, block_of
from .units import UnitDesign


class TablePair:
    """The training table and its target, to which any term can be fitted.

    Attributes:
        variables: The CVXPY variables handed out so far, which derived problems share.
        units: The training rows that must share one ratio, if any must.
    """

    def __init__(
        self,
        train: Any,
        target: Any,
        on: Any,
        bins: int,
        missing: str,
        base_weights: Any,
        target_weights: Any,
        same_within: Any,
        strength: float,
        fitter: Fitter | None = None,
        scales_by_target: bool = False,
    ) -> None:
        self._scales_by_target = scales_by_target
        self._on = [on] if isinstance(on, str) or not isinstance(on, Iterable | None) else on
        self.train = open_table(train, "the training table", base_weights, "base_weights")
        self.target: Table | Margins
        if not isinstance(target, Mapping):
            self.target = open_table(target, "the target table", target_weights, "target_weights")
        elif target_weights is None:
            self.target = Margins(target, () if self._on is None else self._on)
        else:
            raise InputError("target_weights are for a target table; margins have no rows.")
        table = self.target if isinstance(self.target, Table) else None
        self._missing = checks.choice("missing", missing, get_args(Missing.__value__))
        bins = checks.count("bins", bins, most=MOST_BINS)
        context = Context(self.train, table, bins, missing=missing, strength=strength)
        self.fitter = fitter or Fitter(context)
        self.units: Units | None = None
        if same_within is not None:
            if isinstance(self.train, PartitionedTable):
                raise self.train.refusal("same_within")
            self.units = Units(self.train, column_list(same_within, "same_within"))
        self._total: object = None
        self._unmatched: dict[Term, Sequence[FittedTerm]] = {}
        self._is_missing: dict[FittedTerm, FittedTerm] = {}
        self._coded: dict[FittedTerm, Array] = {}
        self.variables: dict[FittedTerm | str | None, Any] = {}

    def total(self, option: object) -> float:
        """What the option `total` stands for. When it is free, what the base weights sum to."""
        if not isinstance(option, str):
            return self.train.mass if option is None else checks.amount("total", option)
        if checks.choice("total", option, ["free", "target"]) == "free":
            return self.train.mass
        if self._size is None:
            raise InputError(
                "The margins are not counts of rows, so the target has no total. Give a number."
            )
        return self._size

    def count(self, terms: Sequence[FittedTerm]) -> float | None:
        """What the target sums to, if it is given as counts."""
        is_counts = isinstance(self.target, Margins) or self.is_table_of_counts(terms)
        return self._population if is_counts else None

    def is_table_of_counts(self, terms: Sequence[FittedTerm]) -> bool:
        """Whether the target is a table, and one that has no sampling error."""
        stated, target = [fitted.term for fitted in terms], self.target
        if not isinstance(target, Table):
            return False
        return is_table_of_counts(stated, self.train, target, self.fitter.by)

    def match(self, total: object) -> Design:
        """Fit the terms that the option `on` stands for, with their targets."""
        terms, self._total = self._terms(), total
        if isinstance(self.target, Table):
            check_not_counts(terms, self.train, self.target)
        return self.fit(terms)

    def is_missing(self, term: FittedTerm) -> FittedTerm:
        """The term whose two levels are the rows that have a value for another, and the rest."""
        if term not in self._is_missing:
            encoder = IsMissing(term)
            name = f"whether {term.name} is missing"
            self._is_missing[term] = FittedTerm(name, encoder, encoder, [False, True])
        return self._is_missing[term]

    def categorical(self, item: Any) -> Term:
        """The `Levels`, `Bins` or `Cross` that a name stands for, even if the target lacks it."""
        plain = Cross(*item) if isinstance(item, tuple) else Levels(item)
        if isinstance(self.target, Margins) and self.target.has(Levels(item)):
            return plain
        return self.fitter.infer(item, self._covers(plain))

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
            if term.per and term.per != (self.units and self.units.columns):
                first, *others = column_list(term.per, "per")
                unit = [first, *others] if others else first
                advice = Advice("To give each unit one weight", "same_within", unit)
                raise InputError(f"{term.title!r} counts units.", advice=[advice])
            if isinstance(target, Table):
                check_kinds(term.reads(), self.train, target)
            elif target is not None:
                target.check_kind(term, self.train)
            total = self._total_of_sums(self._total) if isinstance(term, Total) else None
            for encoder in self.fitter.encoders(term, targeted or self._covers(term), total):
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
        key = replace(term.bare, missing=term.missing)
        if key not in self._unmatched:
            self._unmatched[key] = self.fit([term], self._covers(term)).terms
        return self._unmatched[key]

    def fit_untargeted(self, term: Term) -> FittedTerm:
        """Fit a term to the training table alone."""
        if term not in self._unmatched:
            self._unmatched[term] = self.fit([term], targeted=False).terms
        return self._unmatched[term][0]

    def design(self, terms: Sequence[FittedTerm]) -> Design:
        """The design of any fitted terms, which may come from other tables."""
        if isinstance(self.train, PartitionedTable):
            return PartitionedDesign(self.train, terms, None)
        parts = [self._coded[t] if t in self._coded else t.encode(self.train) for t in terms]
        if self.units is not None:
            return UnitDesign(self.units, terms, parts)
        return Design(
            self.train, terms, block_of(parts, [len(t.levels) for t in terms], self.train)
        )

    @property
    def _size(self) -> float | None:
        """What the target's counts or weights sum to. Shares have no size."""
        return self.target.count if isinstance(self.target, Margins) else self.target.mass

    @property
    def _population(self) -> float | None:
        """That size, unless it suggests shares or percentages."""
        size = self._size
        return size if size and abs(size - 1) > 0.02 and abs(size - 100) > 2 else None

    def _terms(self) -> list[Term]:
        on = self.everything() if self._on is None else self._on
        if isinstance(self.target, Margins):
            return list(map(self.target.infer, on))
        return list(map(self.fitter.infer, on))

    def _total_of_sums(self, option: object) -> float | None:
        """The weights' sum, which must be the population's if a `Total` is to make sense."""
        count = self._population
        if option is None and count and abs(self.train.mass / count - 1) > 0.02:
            raise InputError(
                f"A Total is of the target's {count:,.0f} rows, but the weights would sum to "
                f"{self.train.mass:,.0f}.",
                advice=[Advice("To make those the same", "total", "target")],
            )
        return None if option == "free" else self.total(option)

    def _fit_in_memory(self, terms: list[FittedTerm], target: Table | Margins | None) -> Design:
        """Levels are counted together, from the packed codes that the solver will use again."""
        found, parts = [term.encoder.encode(self.train) for term in terms], list[Any]()
        targets = [self._in_units(target) if term.term.per else target for term in terms]
        for index, data in enumerate(found):
            if not isinstance(data, Coded | Measured):
                raise InputError(f"{terms[index].name!r} must return as_levels() or as_means().")
            values = data.values if isinstance(data, Measured) else data.codes
            if values.shape[-1] != len(self.train):
                raise InputError(f"{terms[index].name!r} must give one value for each row.")
            if isinstance(data, Measured) and isinstance(values, WideValues):
                kept = replace(data, values=values.kept())
                terms[index] = terms[index].with_means(
                    Moments.of(kept, self.train), targets[index], self._scales_by_target
                )
                values = terms[index].standardised(kept)
            elif isinstance(data, Measured):
                moments, values = Moments.centring(data, self.train)
                terms[index] = terms[index].with_means(
                    moments, targets[index], self._scales_by_target
                )
                values.T[...] *= 1 / terms[index].scale
            parts.append(values)
        rows = block_of(parts, [len(data.levels) for data in found], self.train)
        for index, (data, span) in enumerate(zip(found, rows.spans, strict=True)):
            if not isinstance(data, Measured):
                tally = Tally(data.levels, rows.merged.base_sums[span])
                terms[index] = terms[index].with_shares(tally, targets[index], self._policy(target))
                parts[index] = terms[index].codes(data)
        terms = reconcile(terms, target) if isinstance(target, Margins) else terms
        terms = list(map(self._counting_units, terms, targets, strict=True))
        self._coded.update(zip(terms, parts, strict=True))
        is_as_coded = all(t.levels is data.levels for t, data in zip(terms, found, strict=True))
        if is_as_coded and self.units is None:
            return Design(self.train, terms, rows)
        return self.design(terms)

    def _in_units(self, target: Table | Margins | None) -> Table | Margins | None:
        assert self.units is not None
        if isinstance(target, PartitionedTable):
            raise target.refusal("per")
        if isinstance(target, Table):
            return Units(target, self.units.columns).counted_once()
        return target

    def _counting_units(self, term: FittedTerm, target: Table | Margins | None) -> FittedTerm:
        """Levels are counts of units where the total is the target's, and else shares of them."""
        if not term.term.per or self.units is None or target is None:
            return term
        count = target.unit_count if isinstance(target, Margins) else target.mass
        if self._total == "target" and count and not term.is_mean:
            return term.counting_units(self.total("target") / count, is_count=True)
        return term.counting_units(self.train.mass / self.units.counted_once().mass, is_count=False)

    def _fit_partitions(self, terms: list[FittedTerm], target: Table | Margins | None) -> Design:
        parts, encoders = self.train.parts(columns_of(terms)), [term.encoder for term in terms]
        found = parts.reduce(lambda part: [summarise(one, part) for one in encoders], add_each)
        for index, (term, summary) in enumerate(zip(terms, found, strict=True)):
            if isinstance(summary, Moments):
                terms[index] = term.with_means(summary, target)
            else:
                tally = summary.in_order(term.name)
                terms[index] = term.with_shares(tally, target, self._policy(target))
        return self.design(reconcile(terms, target) if isinstance(target, Margins) else terms)

    def _policy(self, target: Table | Margins | None) -> str:
        """With no target to go by, shares are of all the rows unless the user says otherwise."""
        return "level" if target is None and self._missing == "auto" else self._missing

    def _covers(self, term: Term) -> bool:
        if isinstance(self.target, Margins):
            return self.target.has(term)
        return set(term.reads() or ()) <= set(self.target.names)

    def everything(self) -> Sequence[Any]:
        """What is matched if `on` is not given."""
        if isinstance(self.target, Margins):
            return self.target.keys()
        if not (self.train.is_array and self.target.is_array):
            raise InputError(
                "Say which columns to match, as in on=['age', 'region']. There is no default for "
                "two tables, because it would match on labels and ids too."
            )
        apart: set[Hashable] = {*self.fitter.by, *(self.units.columns if self.units else ())}
        ours, theirs = (
            [name for name in table.names if name not in apart | {table.weight_column}]
            for table in (self.train, self.target)
        )
        if ours != theirs:
            raise InputError(
                f"The training array has {len(ours)} columns and the target has {len(theirs)}. "
                "Say which to match with on=[...]."
            )
        return [Mean(ManyColumns(ours))] if is_sparse(self.train.native) else ours
