"""Work on blocks: one held here, or many that Dask spreads over cores or machines.

Everything that cvxmatch needs from rows is a sum over blocks of them. So each pass is written for
one block, and only its small result is combined.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import Floats

_FAN_IN = 8


class Blocks[B]:
    """A single block, in memory."""

    def __init__(self, block: B) -> None:
        self._block = block

    @property
    def only(self) -> B | None:
        """The block, if there is just one and it is here."""
        return self._block

    def map[R](self, function: Callable[[B], R], keep: bool = False) -> Blocks[R]:
        """Turn each block into another, which is worth keeping in memory or is made on demand."""
        return Blocks(function(self._block))

    def reduce[R](
        self, function: Callable[[B], R], combine: Callable[[R, R], R] = operator.add
    ) -> R:
        """Combine a function's results on each block."""
        return function(self._block)


class DaskBlocks[B](Blocks[B]):
    """Delayed blocks, of which None stands for an empty one.

    Dask runs them on its local threads, or on the `distributed.Client` if there is one. A kept
    block that is lost with its worker is made again from its source.
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    @property
    def only(self) -> None:
        return None

    def map[R](self, function: Callable[[B], R], keep: bool = False) -> DaskBlocks[R]:
        import dask

        # One node for the function, so that what it holds travels once to each worker.
        shared = dask.delayed(_Held(function), traverse=False, pure=False)
        mapped = [dask.delayed(_Held.call, pure=False)(shared, part) for part in self.parts]
        return DaskBlocks(dask.persist(*mapped) if keep else mapped)

    def reduce[R](
        self, function: Callable[[B], R], combine: Callable[[R, R], R] = operator.add
    ) -> R:
        import dask

        results, fold = list(self.map(function).parts), dask.delayed(_fold, pure=False)
        while len(results) > 1:
            results = [
                fold(combine, *results[k : k + _FAN_IN]) for k in range(0, len(results), _FAN_IN)
            ]
        combined: R = results[0].compute()
        return combined


def add_each(one: Any, other: Any) -> Any:
    """Combine two tuples or lists of sums."""
    return type(one)(map(operator.add, one, other, strict=True))


def greater(one: Floats, other: Floats) -> Floats:
    """Combine two arrays of maxima."""
    return np.maximum(one, other)


class _Held:
    """A function as plain data, which Dask does not look into."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def call(self, block: Any) -> Any:
        return None if block is None else self._function(block)


def _fold(combine: Callable[[Any, Any], Any], *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return functools.reduce(combine, present) if present else None
