"""Any inputs as standardised numbers, for the surrogate alone. The learner sees them untouched."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from ..core.arrays import Floats
from ..tables.column import ORDERED, Column
from ..tables.levels import ascending
from ..tables.table import Table, check_kinds

_MOST_LEVELS = 30
_DIRECTIONS = 40
_WIDEST = 200


@config_context(transform_output="default")  # type: ignore[untyped-decorator]
def encode(X: Any, *others: Any) -> tuple[Floats, Floats]:
    """The training rows, and those of other tables, as two matrices with the same columns.

    None of those is missing or constant.
    """
    if sp.issparse(X):
        n, blocks = X.shape[0], [_compressed(sp.vstack([X, *map(sp.csr_array, others)]))]
    else:
        train, tests = as_table(X, "X"), [as_table(other, "X_test") for other in others]
        n, blocks = len(train), []
        for name in train.names:
            for test in tests:
                check_kinds([name], train, test)
            blocks.append(_column([table[name] for table in (train, *tests)]))
    both = np.hstack(blocks)
    both = both[:, np.ptp(both[:n], axis=0) > 0]
    both = _compressed(both - both.mean(axis=0)) if both.shape[1] > _WIDEST else both
    both = both - both[:n].mean(axis=0) if both.size else np.zeros((len(both), 1))
    return both[:n], both[n:]


def as_table(X: Any, role: str) -> Table:
    """Inputs as a table: a plain list of texts is one column, and an image is a row."""
    if not hasattr(X, "columns"):
        X = np.asanyarray(X, dtype=object if isinstance(X, list | tuple) else None)
        X = X.reshape(len(X), -1)
    return Table(X, role)


def _column(columns: list[Column]) -> Floats:
    train = columns[0]
    if train.kind in (*ORDERED, None) and not train.categorical:
        values = np.concatenate([column.numbers for column in columns]).astype(float)
        known = np.isfinite(values)
        if not known.any():
            return np.zeros((len(values), 0))
        middle = np.median(values[known])
        scores = np.where(known, values - middle, 0) / (values[known].std() or 1)
        return np.column_stack([scores.clip(-8, 8), ~known])
    levels = ascending({level for column in columns for level in column.coded.levels})
    ours, *theirs = (column.coded.recoded(levels).codes for column in columns)
    codes, counts = np.concatenate([ours, *theirs]), np.bincount(ours, minlength=len(levels))
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    if train.kind == "text" and counts[common].sum() < len(ours) / 2:
        texts = [level or "" for level in levels]
        if any(" " in text for text in texts[:100]):
            words = HashingVectorizer(n_features=1 << 15, alternate_sign=False).transform(texts)
            return _compressed(TfidfTransformer().fit_transform(words[codes]))
    repeats = counts[common] > 1
    indicators = codes[:, None] == common.compress(repeats)
    return np.asarray(indicators, dtype=float)


def _compressed(matrix: Any) -> Floats:
    """The leading directions of a wide matrix, the strongest with a spread of 1."""
    if sp.issparse(matrix):  # Most of a hashed vocabulary is never used.
        matrix = sp.csr_array(matrix)
        matrix = matrix[:, np.unique(matrix.indices)]
    if min(matrix.shape) <= _DIRECTIONS:
        directions = sp.csr_array(matrix).toarray()
    else:
        directions = TruncatedSVD(_DIRECTIONS, random_state=0).fit_transform(matrix)
    return np.asarray(directions / (directions.std(axis=0).max(initial=0) or 1))
