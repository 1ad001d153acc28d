"""From the options that name columns to the library's terms."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxmatch as cm

from ..core import checks
from ..core.errors import InputError
from ..files.cells import RawColumn
from ..files.columns import Reader
from ..files.table import RawTable
from ..tables.landmarks import KERNELS
from ..tables.term import Term
from .options import MatchOptions, names, number


@dataclass(frozen=True)
class ColumnRoles:
    """The parts that the user gives to columns, which are spelt as the training table has them.

    Attributes:
        cuts: The term for each column that `--levels`, `--edges` or `--spacing` names.
        spacing: For the other columns that get bins.
        bands: `--within` by column; under None, for the other terms.
        by, same_within, per_unit: Those options' columns.
        others, design: See `read_problem`.
    """

    on: Sequence[str]
    means: Sequence[str]
    crosses: Sequence[Sequence[str]]
    components: cm.Components | None
    kernel: cm.Kernel | None
    cuts: Mapping[str, Term]
    spacing: str | None
    bands: Mapping[str | None, float]
    by: Sequence[str]
    same_within: Sequence[str]
    per_unit: Sequence[str]
    others: Sequence[str] = ()
    design: Sequence[str] = ()

    @classmethod
    def of(cls, stated: MatchOptions, train: RawTable) -> ColumnRoles:
        """Read the options."""
        crosses = [train.titles(names([cross])) for cross in stated.cross or ()]
        if any(len(cross) < 2 for cross in crosses):
            raise InputError("--cross takes two or more columns, as in --cross region,sex.")
        spacings = _by_column("--spacing", stated.spacing, train)
        cuts: list[Term] = [*map(cm.Levels, train.titles(names(stated.levels)))]
        cuts += [cm.Bins(name, stated.bins, how) for name, how in spacings.items() if name]
        for name, text in _by_column("--edges", stated.edges, train).items():
            if name is None or not names([text]):
                raise InputError("--edges takes a column and its cuts, as in --edges age=30,50.")
            cells = RawColumn.of("--edges", name, names([text]))
            [edges] = Reader("point", stated.dates).read(name, [cells])
            cuts.append(cm.Bins(name, edges=edges.tolist()))
        if len({cut.key for cut in cuts}) < len(cuts):
            raise InputError("Name a column in only one of --levels, --edges and --spacing.")
        bands = _by_column("--within", stated.within, train, last_wins=True)
        return cls(
            train.titles(names(stated.on)),
            train.titles(names(stated.mean)),
            crosses,
            _components(stated, train),
            _kernel(stated, train),
            {str(cut.key): cut for cut in cuts},
            spacings.get(None) and checks.choice("spacing", spacings[None], ("quantile", "equal")),
            {name: number("--within", text) for name, text in bands.items()},
            by=train.titles(names(stated.by)),
            same_within=train.titles(names(stated.same_within)),
            per_unit=train.titles(names(stated.per_unit)),
        )

    def measures(self) -> list[str]:
        """The columns that need numbers."""
        return [*self.means, *map(str, self.components.reads() if self.components else ())]

    def chosen(self) -> list[str]:
        """The columns that are named as things to match."""
        in_kernel = map(str, self.kernel.reads() if self.kernel else ())
        return list(dict.fromkeys([*self.on, *self._crossed(), *self.measures(), *in_kernel]))

    def matched(self) -> list[str]:
        """Every column that a term reads. To say how a column is cut is to match it."""
        return list(dict.fromkeys([*self.chosen(), *self.cuts]))

    def terms(self, infer: Callable[[str], Term]) -> list[Any]:
        """What to match, given the term that a bare name stands for."""
        if idle := [name for name in self.bands if name and name not in self.matched()]:
            raise InputError(f"--within names {idle[0]!r}, which is not matched.")

        if idle := [name for name in self.per_unit if name not in self.matched()]:
            raise InputError(f"--per-unit names {idle[0]!r}, which is not matched.")
        if self.per_unit and not self.same_within:
            raise InputError("--per-unit needs --same-within, to say what the units are.")
        if self.bands and self.kernel and not replace(self, kernel=None).matched():
            raise InputError("A kernel is never matched exactly, so give --strength, not --within.")

        def cut(name: str) -> Any:
            if name in self.cuts or not (self.spacing or self.bands or self.per_unit):
                return self.cuts.get(name, name)
            term = infer(name)
            spaced = self.spacing and isinstance(term, cm.Bins)
            return replace(term, spacing=self.spacing) if spaced else term  # type: ignore[call-arg]

        def part(name: str) -> Any:
            """The library cuts a Cross's parts itself, unless they need a spacing."""
            return cut(name) if self.spacing else self.cuts.get(name, name)

        alone = dict.fromkeys([*self.on, *(n for n in self.cuts if n not in self._crossed())])
        terms = [
            *map(cut, alone),
            *(cm.Cross(*map(part, cross)) for cross in self.crosses),
            *map(cm.Mean, self.means),
        ]
        if self.components:
            terms.append(self.components)
        terms = list(map(self._banded, terms)) if self.bands else terms
        terms = list(map(self._of_units, terms)) if self.per_unit else terms
        return [*terms, self.kernel] if self.kernel else terms

    def _crossed(self) -> list[str]:
        return [name for cross in self.crosses for name in cross]

    def _of_units(self, term: Term) -> Term:
        counts_units = set(term.reads() or ()) <= set(self.per_unit)
        return replace(term, per=self.same_within) if counts_units else term

    def _banded(self, term: Term) -> Term:
        own = [band for name, band in self.bands.items() if name in (term.reads() or ())]
        return replace(term, within=max(own, default=self.bands.get(None)))


def named_columns(stated: MatchOptions) -> list[str]:
    """The training columns that the options name, as the user spelt them."""
    components = (stated.components or "").partition(":")[2]
    lists = [
        stated.on,
        stated.mean,
        stated.cross,
        stated.levels,
        [components, _kernel_parts(stated)[1]],
    ]
    cut = [text.rpartition("=")[0] for text in [*(stated.edges or ()), *(stated.spacing or ())]]
    return [*(name for listed in lists for name in names(listed)), *filter(None, cut)]


def _by_column(
    option: str, given: Iterable[str] | None, train: RawTable, last_wins: bool = False
) -> dict[str | None, str]:
    """The values in COLUMN=VALUE by their columns, and a bare VALUE under None."""
    values: dict[str | None, str] = {}
    for text in given or ():
        name, _, value = text.rpartition("=")
        title = train.title(name) if name else None
        if title in values and not last_wins:
            raise InputError(f"{option} is given twice for {name or 'all columns'}.")
        values[title] = value
    return values


def _components(stated: MatchOptions, train: RawTable) -> cm.Components | None:
    if stated.components is None:
        return None
    count, _, listed = stated.components.partition(":")
    if not (count.isdecimal() and names([listed])):
        raise InputError("--components takes a count and columns, as in --components 2:a,b,c.")
    return cm.Components(int(count), train.titles(names([listed])), stated.bins)


def _kernel(stated: MatchOptions, train: RawTable) -> cm.Kernel | None:
    if stated.kernel is None:
        return None
    form, listed = _kernel_parts(stated)
    if not names([listed]):
        raise InputError("--kernel takes columns, as in --kernel a,b or --kernel energy:a,b.")
    return cm.Kernel(train.titles(names([listed])), form)


def _kernel_parts(stated: MatchOptions) -> tuple[str, str]:
    """The kernel's name, and the list of its columns."""
    form, colon, listed = (stated.kernel or "").partition(":")
    return (form, listed) if colon and form in KERNELS else ("gaussian", stated.kernel or "")
