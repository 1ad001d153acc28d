"""Rows of a learner's inputs, whatever type they have."""

from __future__ import annotations

from typing import Any

from sklearn.utils import _safe_indexing

from ..core.arrays import Integers


def length(X: Any) -> int:
    """The number of rows."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, rows: Integers) -> Any:
    """Some rows, in the user's own type."""
    return _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, rows)
