"""Margins that share a column, such as age × sex and age × area, must agree about it exactly."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, spans
from .fitted import FittedTerm
from .levels import Level, spelt
from .margins import Margins
from .term import Term
from .terms import JointCells, parts_of


class _Agreement(NamedTuple):
    """A level of the columns that two terms share, with the cells of each that make it up."""

    columns: tuple[Term, ...]
    level: Level
    terms: tuple[int, int]
    cells: tuple[list[int], list[int]]

    def shares(self, terms: Sequence[FittedTerm]) -> list[float]:
        pairs = zip(self.terms, self.cells, strict=True)
        return [float(_target(terms[term])[cells].sum()) for term, cells in pairs]


def reconcile(terms: Sequence[FittedTerm], margins: Margins) -> list[FittedTerm]:
    """Move targets to the nearest that agree, if that is within their printed precision."""
    agreements = list(_agreements(terms))
    if all(np.ptp(one.shares(terms)) < 1e-13 for one in agreements):
        return list(terms)
    involved = sorted({term for one in agreements for term in one.terms})
    places = dict(zip(involved, spans(len(terms[t].levels) for t in involved), strict=True))
    targets = np.concatenate([_target(terms[t]) for t in involved])
    leeway = np.concatenate([margins.leeway(terms[t].term, _target(terms[t])) for t in involved])
    # A share of zero stays so, and no other becomes zero.
    move = _least_move(_equations(agreements, places), targets, np.minimum(leeway, targets / 2))
    reconciled = list(terms)
    if move is None:
        return reconciled
    for term, span in places.items():
        change = move[span]
        moved = _target(terms[term]) + change
        reconciled[term] = replace(terms[term], target=moved, rounding=float(abs(change).max()))
    return reconciled


def disagreement(terms: Sequence[FittedTerm]) -> str | None:
    """A sentence on the level about which two of some terms' targets differ most, if any do."""
    terms = [term for term in terms if not term.gaps.ignored]  # Those are among other rows.
    agreements = [one for one in _agreements(terms) if np.ptp(one.shares(terms)) > 1e-9]
    if not agreements:
        return None
    worst = max(agreements, key=lambda one: np.ptp(one.shares(terms)))
    (first, second), shares = (terms[t].name for t in worst.terms), worst.shares(terms)
    return (
        f"The targets of {first!r} and {second!r} disagree about "
        f"{' × '.join(part.title for part in worst.columns)!r}, by more than rounding: they give "
        f"{spelt(worst.level)} the shares {shares[0]:.6g} and {shares[1]:.6g}."
    )


def _agreements(terms: Sequence[FittedTerm]) -> Iterator[_Agreement]:
    if not any(isinstance(term.encoder, JointCells) for term in terms):
        return
    parts = {
        k: parts_of(t.encoder)
        for k, t in enumerate(terms)
        if not t.is_mean and t.target is not None
    }
    for pair in itertools.combinations(parts, 2):
        if terms[pair[0]].term.per != terms[pair[1]].term.per:
            continue
        shared = tuple(part for part in parts[pair[0]] if part in parts[pair[1]])
        cells: dict[Level, tuple[list[int], list[int]]] = {}
        for side, term in enumerate(pair) if shared else ():
            places = [parts[term].index(part) for part in shared]
            for position in np.flatnonzero(_target(terms[term])).tolist():
                cell = terms[term].levels[position]
                level = tuple(cell[p] for p in places) if len(parts[term]) > 1 else (cell,)
                cells.setdefault(level, ([], []))[side].append(position)
        for level, sides in cells.items():
            yield _Agreement(shared, level if len(level) > 1 else level[0], pair, sides)


def _target(term: FittedTerm) -> Floats:
    assert term.target is not None
    return term.target


def _equations(agreements: Sequence[_Agreement], places: dict[int, slice]) -> tuple[Any, Any]:
    """Two sparse matrices: of the differences that must be zero, and of each term's sum."""
    import scipy.sparse as sp

    entries = [
        (row, places[term].start + cell, sign)
        for row, one in enumerate(agreements)
        for term, cells, sign in zip(one.terms, one.cells, (1.0, -1.0), strict=True)
        for cell in cells
    ]
    rows, columns, signs = zip(*entries, strict=True)
    size = max(span.stop for span in places.values())
    agree = sp.csr_array((signs, (rows, columns)), shape=(len(agreements), size))
    sums = sp.block_diag(
        [sp.coo_array(np.ones((1, span.stop - span.start))) for span in places.values()]
    )
    return agree, sums


def _least_move(equations: tuple[Any, Any], targets: Floats, leeway: Floats) -> Floats | None:
    """The least-squares move to agreement that keeps each sum and stays within the leeway."""
    import scipy.sparse as sp
    from scipy.sparse.linalg import lsmr

    agree, sums = equations
    matrix = sp.vstack([agree, sums], format="csr")
    wanted = np.concatenate([-(agree @ targets), np.zeros(sums.shape[0])])
    move, room = np.zeros(len(targets)), leeway.copy()
    for _ in range(50):
        scaled = matrix @ sp.diags_array(room)
        steps = lsmr(scaled, wanted - matrix @ move, atol=1e-15, btol=1e-15, maxiter=2000)[0]
        move += room * steps
        beyond = abs(move) > leeway * (1 + 1e-9)
        if not beyond.any():
            return move if abs(matrix @ move - wanted).max() < 1e-13 else None
        # Those that went too far stay at their limit, and the others make up for it.
        move, room = move.clip(-leeway, leeway), room * ~beyond
    return None
