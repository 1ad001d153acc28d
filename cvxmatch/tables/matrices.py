"""Tables of plain numbers, as matrices whose columns are remembered."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from .table import Table


@dataclass(frozen=True)
class Columns:
    """The columns of a first sample, by which later ones are read.

    Attributes:
        flat: Whether that sample was a single column of shape (rows,).
    """

    names: tuple[Hashable, ...]
    named: bool
    flat: bool

    @classmethod
    def read(cls, data: Any, role: str) -> tuple[Columns, Floats]:
        """A table's or an array's columns, and a copy of its finite numbers as rows × columns."""
        if _is_frame(data):
            columns = cls(tuple(Table(data, role).names), True, False)
            return columns, columns.take(data, role)
        x, name = checks.matrix(role.capitalize(), data).copy(), getattr(data, "name", None)
        return cls((name,) if name else tuple(range(x.shape[1])), False, np.ndim(data) == 1), x

    def take(self, data: Any, role: str) -> Floats:
        """The same columns of other data: by name from a table, and by position otherwise."""
        if self.named and _is_frame(data):
            table = Table(data, role)
            data = np.column_stack([table[name].numbers for name in self.names])
        elif np.ndim(data) < 2 and np.size(data) == len(self.names):
            data = np.reshape(data, (1, -1))
        x = checks.matrix(role.capitalize(), data, self.names)
        if x.shape[1] != len(self.names):
            raise InputError(f"There are {x.shape[1]} columns in {role}, not {len(self.names)}.")
        return x


def _is_frame(data: Any) -> bool:
    return bool(nw.dependencies.is_into_dataframe(data))
