"""A matching solution's plots and tables, as plain data for `display`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from ..core.errors import CvxmatchError, InputError, suggestion
from ..display.convergence import convergence
from ..display.curves import Path, Spread
from ..display.labels import short
from ..display.page import Block, Grid, Heading
from ..display.rows import MOST_ROWS, Bars, Love, left_out
from ..display.showing import Reported
from ..tables.levels import Level, spelt
from ..tables.readings import Reading
from . import summary

if TYPE_CHECKING:
    from .solution import MatchingSolution

STRENGTHS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000)
_SAMPLE = 200_000
_HISTOGRAMS = 6
# A report solves the path only for a problem of at most so many rows and statistics.
_QUICK = 200_000, 1_000


class Compared(NamedTuple):
    """A term's weighted statistics, and its standardised differences from the target."""

    reading: Reading
    weighted: Floats
    before: Floats
    after: Floats


def balance(solution: MatchingSolution, most: int = MOST_ROWS) -> Love:
    """The love plot."""
    if not (terms := _targeted(solution)):
        raise InputError("This problem has no targets, so it has no balance. Plot its 'weights'.")
    chosen, note = _choose(terms, most)
    labels = [
        f"{short(terms[t].reading.name)}: {short(_words(terms[t].reading.levels[i]))}"
        for t, i in chosen
    ]
    return Love(
        title="Balance before and after weighting",
        xlabel="Difference from the target, in standard deviations",
        note=note,
        labels=labels,
        groups=[t for t, _ in chosen],
        before=np.array([terms[t].before[i] for t, i in chosen]),
        after=np.array([terms[t].after[i] for t, i in chosen]),
    )


def histogram(solution: MatchingSolution, term: Any = None, most: int = MOST_ROWS) -> Bars:
    """One term's statistics in the training table, the target and the result."""
    terms = _compared(solution)
    found = [t for t in terms if term is None or str(term) == t.reading.name]
    if not (found := found or [t for t in terms if term == t.reading.term]):
        hint = suggestion(term, [t.reading.name for t in terms])
        raise InputError(f"This problem has no term{f' {term!r}' * (term is not None)}. {hint}")
    return _bars(found[0], most)


def weights(solution: MatchingSolution) -> Spread:
    """The distribution of the weights; of a sample of them, if they are not in memory."""
    values: Any = solution.weights
    rows = len(values)
    note = f"Effective sample size {solution.ess:,.0f} of {rows:,} rows."
    if not isinstance(values, np.ndarray) and rows > _SAMPLE:
        values = values.sample(frac=_SAMPLE / rows, random_state=0)
        note += f" Showing a sample of about {_SAMPLE:,}."
    return Spread(
        title="Weights", xlabel="Weight", ylabel="Rows", note=note, weights=np.asarray(values)
    )


def path(solution: MatchingSolution, strengths: Sequence[float] = STRENGTHS) -> Path:
    """What each strength leaves of the mismatch, and of the sample. Each is solved anew."""
    problem, points, last = solution.problem, [], None
    terms = [reading.term for reading in problem._layout.matched]
    if all(term.strength_given(1) == term.strength_given(2) for term in terms):
        raise InputError("No term takes its strength from the problem, so there is no path.")
    if not np.ndim(strengths) or not len(strengths):
        raise InputError(f"strengths must be a list of numbers, not {strengths!r}.")
    ordered = sorted(checks.amount("strength", s, zero=True, infinite=True) for s in strengths)
    for strength in ordered:
        posed = problem.replace(strength=strength)
        last = posed.solve(start=None if posed._program.on_single_rows else last)
        points.append(_point(last))
    return Path(
        title="What balance costs",
        xlabel="Effective sample size",
        ylabel="Largest standardised difference",
        names=[f"{strength:g}" for strength in ordered],
        points=np.array(points),
        answer=_point(solution),
    )


class MatchingFigures(Reported):
    """How a `MatchingSolution` shows itself."""

    _TITLE = "Matching report"
    _KINDS: ClassVar = {
        "balance": balance,
        "histogram": histogram,
        "weights": weights,
        "path": path,
        "convergence": convergence,
    }

    def summary_blocks(self) -> list[Block]:
        solution = cast("MatchingSolution", self)
        matched = _compared(solution)[: len(solution.problem._layout.matched)]
        shown = [matched[t] for t in sorted(_worst_terms(matched)[:MOST_ROWS])]
        rows = [summary._row(t.reading, t.weighted, solution.problem._strength) for t in shown]
        note = left_out(len(matched) - len(shown), "term", "the worst matched")
        return [*self._sentences(), *[Grid(summary.HEADER, rows, 3, note)] * bool(rows)]

    def _details(self) -> list[Block]:
        solution = cast("MatchingSolution", self)
        blocks: list[Block] = []
        if terms := _targeted(solution):
            blocks += [Heading("Balance"), balance(solution), _table(terms)]
        if shares := [term for term in terms if not term.reading.is_mean]:
            shown = sorted(_worst_terms(shares)[:_HISTOGRAMS])
            note = left_out(len(shares) - len(shown), "term", "the worst matched")
            blocks += [Heading("Histograms"), *[note] * bool(note)]
            blocks += [_bars(shares[t], MOST_ROWS) for t in shown]
        blocks += [Heading("Weights"), weights(solution)]
        sizes = len(solution.weights), len(solution._statistics)
        if solution.method == "newton" and np.less_equal(sizes, _QUICK).all():
            with contextlib.suppress(CvxmatchError):  # The report stands without a path.
                blocks.append(path(solution))
        return blocks


def _compared(solution: MatchingSolution) -> list[Compared]:
    terms = []
    for reading, weighted in solution.problem._layout.split(solution._statistics):
        train = reading.train
        target = train if reading.target is None else reading.target
        deviation: Floats | float = 1.0  # Means are standardised already.
        if not reading.is_mean:
            variance = (train * (1 - train) + target * (1 - target)) / 2
            deviation = np.sqrt(np.where(variance > 1e-12, variance, 0.25))
        before, after = ((m - target) / deviation for m in (train, weighted))
        terms.append(Compared(reading, weighted, before, after))
    return terms


def _targeted(solution: MatchingSolution) -> list[Compared]:
    return [term for term in _compared(solution) if term.reading.target is not None]


def _worst_first(before: Any, after: Any) -> Integers:
    """By the difference that is left, and where that is too small to see, by the one that was."""
    return np.lexsort((-np.abs(before), -np.abs(after).round(4)))


def _worst_terms(terms: Sequence[Compared]) -> list[int]:
    before, after = [abs(t.before).max() for t in terms], [abs(t.after).max() for t in terms]
    return [int(t) for t in _worst_first(before, after)]


def _choose(terms: Sequence[Compared], most: int) -> tuple[list[tuple[int, int]], str]:
    """Terms and levels to show, in their own order: each term's worst, then its next, and so on."""
    most = checks.count("most", most)
    ranked = sorted(
        (rank, place, t, int(level))
        for place, t in enumerate(_worst_terms(terms)[:most])
        for rank, level in enumerate(_worst_first(terms[t].before, terms[t].after)[:most])
    )
    chosen = sorted((t, level) for _, _, t, level in ranked[:most])
    kept = "the worst of each term" if 1 < len(terms) <= most else "the worst matched"
    return chosen, left_out(sum(len(t.after) for t in terms) - len(chosen), "level", kept)


def _bars(term: Compared, most: int) -> Bars:
    chosen, note = _choose([term], most)
    reading, shown = term.reading, [level for _, level in chosen]
    train, target, weighted = (values[shown] for values in _in_units(term))
    return Bars(
        title=short(reading.name, 36),
        note=note,
        labels=[short(_words(reading.levels[i]), 44) for i in shown],
        series={"Training": train, "Weighted": weighted},
        target=None if reading.target is None else target,
        unit="Mean" if reading.is_mean else "Share",
        shares=not reading.is_mean,
    )


def _table(terms: Sequence[Compared]) -> Grid:
    chosen, note = _choose(terms, MOST_ROWS)
    rows: list[list[str]] = []
    for t, i in chosen:
        reading, is_first = terms[t].reading, not rows or chosen[len(rows) - 1][0] != t
        form = "z.5g" if reading.is_mean else "z.2%" if len(reading.levels) < 1000 else "z.5%"
        figures = (format(values[i], form) for values in _in_units(terms[t]))
        rows.append([reading.name * is_first, _words(reading.levels[i]), *figures])
    return Grid(["term", "level", "train", "target", "weighted"], rows, 2, note)


def _in_units(term: Compared) -> list[Floats]:
    reading = term.reading
    return [reading.in_units(m) for m in (reading.train, reading.known_target, term.weighted)]


def _point(solution: MatchingSolution) -> tuple[float, float]:
    matched = _compared(solution)[: len(solution.problem._layout.matched)]
    return solution.ess, max(float(abs(term.after).max()) for term in matched)


def _words(level: Level) -> str:
    if isinstance(level, tuple):
        return " × ".join(map(_words, level))
    return level if isinstance(level, str) and level.strip() else spelt(level)
