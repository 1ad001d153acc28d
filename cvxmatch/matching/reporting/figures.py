"""A matching solution's plots and tables, as plain data for `display`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import checks
from ...core.arrays import Integers
from ...core.errors import InputError, suggestion
from ...display.curves import Path, Spread
from ...display.labels import short
from ...display.page import Element, Grid, Heading
from ...display.rows import MOST_ROWS, Bars, Love, left_out
from ...tables.levels import Level, spelt
from .balance import HEADER, TermBalance

STRENGTHS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000)
_SAMPLE = 200_000
_HISTOGRAMS = 6


def balance(terms: Sequence[TermBalance], most: int = MOST_ROWS) -> Love:
    """The love plot."""
    if not (terms := _targeted(terms)):
        raise InputError("This problem has no targets, so it has no balance. Plot its 'weights'.")
    chosen, note = _choose(terms, most)
    labels = [
        f"{short(terms[t].fitted.name)}: {short(words(terms[t].fitted.levels[i]))}"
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


def histogram(terms: Sequence[TermBalance], term: Any = None, most: int = MOST_ROWS) -> Bars:
    """One term's statistics in the training table, the target and the result."""
    found = [t for t in terms if term is None or str(term) == t.fitted.name]
    if not (found := found or [t for t in terms if term == t.fitted.term]):
        hint = suggestion(term, [t.fitted.name for t in terms])
        raise InputError(f"This problem has no term{'' if term is None else f' {term!r}'}. {hint}")
    return _bars(found[0], most)


def weights(values: Any, ess: float) -> Spread:
    """The distribution of the weights; of a sample of them, if they are not in memory."""
    rows = len(values)
    note = f"Effective sample size {ess:,.0f} of {rows:,} rows."
    if not isinstance(values, np.ndarray) and rows > _SAMPLE:
        values = values.sample(frac=_SAMPLE / rows, random_state=0)
        note += f" Showing a sample of about {_SAMPLE:,}."
    return Spread(
        title="Weights", xlabel="Weight", ylabel="Rows", note=note, weights=np.asarray(values)
    )


def path(solution: Any, strengths: Sequence[float] = STRENGTHS) -> Path:
    """What each strength leaves of the mismatch, and of the sample. Each is solved anew."""
    points, last, terms = [], None, [one.fitted for one in solution.terms if one.is_matched]
    if all(one.term.strength_in(1) == one.term.strength_in(2) for one in terms):
        raise InputError("No term takes its strength from the problem, so there is no path.")
    if not np.ndim(strengths) or not len(strengths):
        raise InputError(f"strengths must be a list of numbers, not {strengths!r}.")
    ordered = sorted(checks.amount("strength", s, zero=True, infinite=True) for s in strengths)
    for strength in ordered:
        start: Any = None if solution.method == "cvxpy" else last
        last = solution.problem.replace(strength=strength).solve(start=start)
        points.append(_point(last))
    return Path(
        title="What balance costs",
        xlabel="Effective sample size",
        ylabel="Largest standardised difference",
        names=[f"{strength:g}" for strength in ordered],
        points=np.array(points),
        answer=_point(solution),
    )


def summary_table(terms: Sequence[TermBalance]) -> list[Element]:
    """The summary's table, of the worst matched terms."""
    matched = [term for term in terms if term.is_matched]
    rows = [matched[t].summary_row() for t in sorted(_worst_terms(matched)[:MOST_ROWS])]
    note = left_out(len(matched) - len(rows), "term", "the worst matched")
    return [Grid(HEADER, rows, 3, note)] if rows else []


def balance_section(terms: Sequence[TermBalance]) -> list[Element]:
    """A report's love plot, table and histograms."""
    blocks: list[Element] = []
    if terms := _targeted(terms):
        blocks += [Heading("Balance"), balance(terms), _table(terms)]
    if shares := [term for term in terms if not term.fitted.is_mean]:
        shown = sorted(_worst_terms(shares)[:_HISTOGRAMS])
        blocks.append(Heading("Histograms"))
        if note := left_out(len(shares) - len(shown), "term", "the worst matched"):
            blocks.append(note)
        blocks += [_bars(shares[t], MOST_ROWS) for t in shown]
    return blocks


def _targeted(terms: Sequence[TermBalance]) -> list[TermBalance]:
    return [term for term in terms if term.fitted.target is not None]


def _worst_first(before: Any, after: Any) -> Integers:
    """By the difference that is left, and where that is too small to see, by the one that was."""
    order: Integers = np.lexsort((-np.abs(before), -np.abs(after).round(4)))
    return order


def _worst_terms(terms: Sequence[TermBalance]) -> list[int]:
    before, after = [abs(t.before).max() for t in terms], [abs(t.after).max() for t in terms]
    return [int(t) for t in _worst_first(before, after)]


def _choose(terms: Sequence[TermBalance], most: int) -> tuple[list[tuple[int, int]], str]:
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


def _bars(term: TermBalance, most: int) -> Bars:
    chosen, note = _choose([term], most)
    fitted, shown = term.fitted, [level for _, level in chosen]
    train, target, weighted = (values[shown] for values in term.in_units)
    return Bars(
        title=short(fitted.name, 36),
        note=note,
        labels=[short(words(fitted.levels[i]), 44) for i in shown],
        series={"Training": train, "Weighted": weighted},
        target=None if fitted.target is None else target,
        unit="Mean" if fitted.is_mean else "Share",
        shares=not fitted.is_mean,
    )


def _table(terms: Sequence[TermBalance]) -> Grid:
    chosen, note = _choose(terms, MOST_ROWS)
    rows: list[list[str]] = []
    for t, i in chosen:
        fitted, is_first = terms[t].fitted, not rows or chosen[len(rows) - 1][0] != t
        form = "z.5g" if fitted.is_mean else "z.2%" if len(fitted.levels) < 1000 else "z.5%"
        figures = (format(values[i], form) for values in terms[t].in_units)
        rows.append([fitted.name if is_first else "", words(fitted.levels[i]), *figures])
    return Grid(["term", "level", "train", "target", "weighted"], rows, 2, note)


def _point(solution: Any) -> tuple[float, float]:
    return solution.ess, max(float(abs(t.after).max()) for t in solution.terms if t.is_matched)


def words(level: Level) -> str:
    """A level as a chart labels it."""
    if isinstance(level, tuple):
        return " × ".join(map(words, level))
    return level if isinstance(level, str) and level.strip() else spelt(level)
