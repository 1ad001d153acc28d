"""Labels, with the slips of typing tidied where that cannot merge two real levels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from .cells import RawColumn, Values, fold, spaced
from .notes import note


def read_labels(sources: Sequence[RawColumn]) -> list[Values]:
    """Each source's labels as a categorical, in which a blank cell is missing."""
    columns = [cells.categories() for cells in sources]
    counts = list(map(_counts, sources, columns, strict=True))
    _refuse_lost_zeros(sources, counts)
    tidy = _tidy(counts)
    if changes := [f"{text!r} as {label!r}" for text, label in tidy.items() if text != label]:
        note(f"In column {sources[0].title!r}, read {listing(changes)}.")
    levels = pd.Index(sorted(set(tidy.values()) - {""}), dtype=object)
    return [_relabel(column, tidy, levels) for column in columns]


def _counts(cells: RawColumn, column: Values) -> Counter[str]:
    texts, counts = column.cat.categories.tolist(), np.bincount(column.cat.codes, cells.counts)
    # Sorted, so that the order of the rows cannot choose between two spellings that tie.
    return Counter(dict(sorted(zip(texts, counts.astype(int).tolist(), strict=True))))


def _tidy(counts: Sequence[Counter[str]]) -> dict[str, str]:
    """The label that each text stands for: the commonest of those that look like it."""
    alike = defaultdict(list)
    for text, _ in sum(counts, Counter()).most_common():
        alike[fold(text).removesuffix(".") or text.strip()].append(text)
    tidy = {}
    for texts in alike.values():
        # If every file has both "a" and "A", the difference means something.
        distinct = all(len({spaced(t) for t in texts if t in count}) > 1 for count in counts)
        tidy.update({text: spaced(text if distinct else texts[0]) for text in texts})
    return tidy


def _relabel(column: Values, tidy: dict[str, str], levels: pd.Index[Any]) -> Values:
    codes = levels.get_indexer(pd.Index([tidy[text] for text in column.cat.categories.tolist()]))
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], levels))


def _refuse_lost_zeros(sources: Sequence[RawColumn], counts: Sequence[Counter[str]]) -> None:
    """A spreadsheet saves 01234 as 1234, which would quietly be another level."""
    for cells, own in zip(sources, counts, strict=True):
        padded = [text for text in own if text.startswith("0") and text.isdigit()]
        for other_cells, other in zip(sources, counts, strict=True):
            for text in padded:
                bare = text.lstrip("0") or "0"
                if bare in other and text not in other and bare not in own:
                    raise InputError(
                        f"Column {cells.title!r} has {text!r} in {cells.file} but {bare!r} in "
                        f"{other_cells.file}. Write them alike, with or without leading zeros."
                    )
