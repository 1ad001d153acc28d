"""The record of a solver's run."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class History:
    """One row for each iteration, timed from this object's creation."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._rows: list[tuple[int, float, float, float, float]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, objective: float, lower_bound: float, violation: float) -> None:
        """Record an iteration."""
        seconds = time.perf_counter() - self._started
        self._rows.append((len(self._rows), objective, lower_bound, violation, seconds))

    def table(self) -> pd.DataFrame:
        """The run as a pandas table."""
        import pandas as pd

        columns = ["iteration", "objective", "lower_bound", "violation", "seconds"]
        return pd.DataFrame(self._rows, columns=columns)
