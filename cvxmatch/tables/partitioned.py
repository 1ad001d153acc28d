"""A Dask DataFrame as a table, which is only ever read a partition at a time."""

from __future__ import annotations

import operator
import uuid
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers, spans
from ..core.blocks import DaskBlocks, add_each
from ..core.errors import InputError, suggestion
from .column import Column
from .table import Table

_PREVIEW = 1000
_UNLIKE = "For a Dask table, the weights must be a Dask series partitioned like it"


class PartitionedTable(Table):
    """Whatever needs all the rows at once is refused, by name."""

    def __init__(self, data: Any, role: str, weights: Any = None, option: str = "weights"):
        if weights is not None and not isinstance(weights, str | int):
            raise InputError(f"For a Dask table, {option} must be the name of a column.")
        self.role, self.native, self.weight_column, self.is_array = role, data, weights, False
        self.kept = self.weights = None
        self._source = data
        self._open = partial(
            open_part, role=f"a partition of {role}", weights=weights, option=option
        )
        self._previews: dict[Hashable, Column] = {}
        sizes = DaskBlocks(self._frames(self.names[:1])).reduce(
            partial(_sizes, self._open), add_each
        )
        self.length, self._rows, self.mass = sizes
        if not self._rows:
            raise InputError(
                f"There are no rows{' of positive weight' * bool(self.length)} in {role}."
            )

    def __len__(self) -> int:
        return int(self._rows)

    def __getitem__(self, name: Hashable) -> Column:
        raise self.refusal(f"Reading all of column {name!r} at once")

    def column(self, column: Any, option: str) -> Column:
        raise self.refusal("An array with a value for each row")

    def preview(self, name: Hashable) -> Column:
        if name not in self._previews:
            for frame in self._frames([name]):
                cells = frame[name].dropna().head(_PREVIEW).compute()
                if len(cells):
                    break
            self._previews[name] = Column(name, cells if len(cells) else np.full(1, np.nan), None)
        return self._previews[name]

    def has_repeats(self, names: Sequence[Hashable]) -> bool:
        if self.parts(names).reduce(lambda part: part.has_repeats(names), operator.or_):
            return True
        return len(self.native[list(names)].drop_duplicates()) < self.length

    def is_plain(self, name: Hashable) -> bool:
        return False

    def sample(
        self,
        describe: Callable[[Table, Integers], Floats],
        names: Sequence[Hashable],
        count: int,
        seed: int,
    ) -> Floats:
        """The same rows as in memory, however they are partitioned."""
        import dask

        parts, drawn = self.parts(names).parts, self._draw(count, seed)
        lengths = dask.compute(*(dask.delayed(lambda part: len(part or ()))(one) for one in parts))
        order = np.argsort(drawn)
        groups = np.split(drawn[order], np.searchsorted(drawn[order], np.cumsum(lengths)[:-1]))
        jobs = [
            dask.delayed(describe)(part, rows - span.start)
            for part, rows, span in zip(parts, groups, spans(lengths), strict=True)
            if len(rows)
        ]
        return np.vstack(dask.compute(*jobs))[np.argsort(order)]

    def parts(self, names: Sequence[Hashable] | None) -> DaskBlocks[Table]:
        parts: DaskBlocks[Any] = DaskBlocks(self._frames(names)).map(self._open)
        return parts

    def each_row(
        self, function: Callable[[Table], Floats], names: Sequence[Hashable] | None
    ) -> Any:
        """A lazy Dask series, partitioned like the table."""
        values = _Series(self._open, function)
        return self._select(names).map_partitions(values, meta=("weight", float))

    def beside(
        self, weights: Any, names: Sequence[Hashable] | None
    ) -> DaskBlocks[tuple[Table | None, Floats]]:
        """Each part, with its weights from a Dask series. They pair by position, not by index."""
        import dask

        if getattr(weights, "ndim", 0) != 1 or (
            getattr(weights, "npartitions", None) != self.native.npartitions
        ):
            raise InputError(_UNLIKE + ".")
        # Optimised apart, the two would merge different partitions, or be shuffled differently.
        sides = (one.to_delayed(optimize_graph=False) for one in (self._select(names), weights))
        pair = dask.delayed(partial(_pair, self._open), pure=False)
        return DaskBlocks(list(map(pair, *sides, strict=True)))

    def refusal(self, what: str) -> InputError:
        """The error for something that needs every row in one place."""
        return InputError(
            f"{what} is not possible for a Dask table. Use columns, shares and means with the "
            "fast path; or .compute() the table, or a sample of it."
        )

    def _select(self, names: Sequence[Hashable] | None) -> Any:
        if names is None:
            return self.native
        wanted = list(
            dict.fromkeys([*names, *[self.weight_column] * (self.weight_column is not None)])
        )
        for name in wanted:
            if name not in self.names:
                raise InputError(
                    f"There is no column {name!r} in {self.role}. {suggestion(name, self.names)}"
                )
        return self.native[wanted or self.names[:1]]

    def _frames(self, names: Sequence[Hashable] | None) -> list[Any]:
        return list(self._select(names).to_delayed())


def open_table(data: Any, role: str, weights: Any = None, option: str = "weights") -> Table:
    """A table of the class that suits the data."""
    partitioned = nw.dependencies.is_dask_dataframe(data)
    return (PartitionedTable if partitioned else Table)(data, role, weights, option)


def open_part(frame: Any, role: str, weights: Any, option: str) -> Table | None:
    """Some rows in memory as a table, or None if none of them has any weight."""
    if not len(frame) or (
        weights is not None and not Table(frame, role).values(weights, option).any()
    ):
        return None
    return Table(frame, role, weights, option)


def _sizes(opened: Callable[[Any], Table | None], frame: Any) -> tuple[int, int, float]:
    part = opened(frame)
    return (len(frame), 0, 0.0) if part is None else (len(frame), len(part), part.mass)


def _pair(
    opened: Callable[[Any], Table | None], frame: Any, weights: Any
) -> tuple[Table | None, Floats] | None:
    if len(frame) != len(weights):
        raise InputError(f"{_UNLIKE}, but {len(frame):,} rows have {len(weights):,} weights.")
    if not len(frame):
        return None
    return opened(frame), checks.vector("The weights", weights, len(frame))


class _Series:
    """From a partition to a function's value for each of its rows."""

    def __init__(
        self, opened: Callable[[Any], Table | None], function: Callable[[Table], Floats]
    ) -> None:
        self._opened, self._function, self._token = opened, function, uuid.uuid4().hex

    def __call__(self, frame: Any) -> Any:
        import pandas as pd

        part = self._opened(frame)
        return pd.Series(
            0.0 if part is None else self._function(part), frame.index, float, "weight"
        )

    def __dask_tokenize__(self) -> str:
        # Dask would hash the function's pickle, which is not stable for a term from a notebook.
        return self._token
