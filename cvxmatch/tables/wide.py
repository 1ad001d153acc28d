"""Many means at once, whose values are never written out whole in double precision."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Flags, Floats, Integers, stretches

# So many numbers stay in the processor's cache while they are made and used.
_IN_CACHE = 1 << 16
# Up to so many numbers are simply written out; and computed ones are kept up to the second.
_FEW, _WORTH_KEEPING = 200_000, 30_000_000
_SAMPLE = 500


@dataclass(frozen=True, eq=False)
class WideValues:
    """The matrix (features(source) · mixing − centre) / scale, as means × observations.

    Attributes:
        source: Observations × columns, of any type of number, dense or sparse.
        count: The number of means.
        features: What is computed from each stretch of the source, if anything.
        mixing: A matrix that is applied after the sums over observations, where that is cheaper.
        missing: The observations that count as zero.
    """

    source: Any
    count: int
    features: Callable[[Any], Floats] | None = None
    mixing: Floats | None = None
    centre: Floats | float = 0.0
    scale: Floats | float = 1.0
    missing: Flags | None = None

    ndim: ClassVar[int] = 2

    @property
    def shape(self) -> tuple[int, int]:
        """Means × observations."""
        return self.count, self.source.shape[0]

    @property
    def is_sparse(self) -> bool:
        """Whether sums can skip the zeros."""
        return self.features is None and not isinstance(self.source, np.ndarray)

    def compact(self) -> WideValues | Floats:
        """A plain array if there are few values, and otherwise `kept`."""
        return np.array(self) if self.count * self.shape[1] <= _FEW else self.kept()

    def kept(self) -> WideValues:
        """With any computed values worked out once and for all, if they fit in memory."""
        if self.features is None or self.count * self.shape[1] > _WORTH_KEEPING:
            return self
        kept = np.empty(self.shape[::-1])
        for some, values in self.stretches():
            kept[some] = values
        return WideValues(kept, self.count, missing=self.missing)

    def take(self, index: Integers | slice) -> WideValues:
        """Some of the observations."""
        missing = None if self.missing is None else self.missing[index]
        return replace(self, source=self.source[index], missing=missing)

    def __getitem__(self, key: tuple[Any, Integers | slice]) -> WideValues:
        return self.take(key[1])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.ascontiguousarray(self._standardised(slice(None)).T)

    def stretches(self) -> Iterator[tuple[slice, Floats]]:
        """A few thousand observations at a time, as observations × means."""
        return ((some, self._standardised(some)) for some in stretches(self.shape[1], 2048))

    def scores(self, multipliers: Floats) -> Floats:
        """μᵀZ."""
        return np.concatenate([scores for _, _, scores in self._scored(multipliers)])

    def sums(self, weights: Floats | None) -> Floats:
        """Z w, where w is 1 by default."""
        weights = self._given(weights)
        return self._from_raw(
            sum(weights[s] @ self._raw(s) for s in self._short_stretches), weights
        )

    def respond(self, multipliers: Floats, weigh: Callable[[slice, Floats], Floats]) -> Floats:
        """Z w for the weights that a function makes of each stretch's scores, in a single sweep."""
        weights, sums = self._given(None), 0.0
        for some, raw, scores in self._scored(multipliers):
            weights[some] *= weigh(some, scores)
            sums += weights[some] @ raw
        return self._from_raw(sums, weights)

    def squares(self, weights: Floats | None) -> Floats:
        """Z² w. Mixed values are dear, so theirs is estimated from a sample."""
        weights = self._given(weights)
        if self.is_sparse:
            # Stored values are centred one by one, to keep digits; and the zeros all at once.
            source, centre = self._raw(slice(None)), np.broadcast_to(self.centre, self.count)
            columns, each = source.indices, np.repeat(weights, np.diff(source.indptr))
            stored = np.bincount(columns, each * (source.data - centre[columns]) ** 2, self.count)
            zeros = weights.sum() - np.bincount(columns, each, self.count)
            zeros *= zeros > 1e-11 * weights.sum()
            return np.asarray((stored + zeros * centre**2) / np.square(self.scale))
        step = 1 if self.mixing is None else self.shape[1] // _SAMPLE + 1
        sample, weights = self.take(slice(None, None, step)), weights[::step]
        return np.asarray(
            step * sum(weights[some] @ (z * z) for some, z in sample.stretches()), float
        )

    def gram(self, weights: Floats | None) -> Floats:
        """Z diag(w) Zᵀ."""
        weights, gram = self._given(weights), np.zeros((self.count, self.count))
        if self.is_sparse:
            source = self._raw(slice(None))
            gram += (source.T @ source.multiply(weights[:, None]).tocsr()).toarray()
            scale, centre = np.broadcast_arrays(self.scale, self.centre, np.zeros(self.count))[:2]
            across = np.outer(weights @ source - weights.sum() * centre / 2, centre)
            gram = (gram - across - across.T) / np.outer(scale, scale)
            np.fill_diagonal(gram, self.squares(weights))
            return np.asarray(gram)
        for some, values in self.stretches():
            values *= np.sqrt(weights[some, None])
            gram += values.T @ values
        return gram

    def _scored(self, multipliers: Floats) -> Iterator[tuple[slice, Any, Floats]]:
        scaled = multipliers / self.scale
        mixed = scaled if self.mixing is None else self.mixing @ scaled
        offset = np.sum(self._offset * scaled)
        for some in self._short_stretches:
            scores = (raw := self._raw(some)) @ mixed - offset
            yield some, raw, scores if self.missing is None else scores * ~self.missing[some]

    def _from_raw(self, sums: Any, weights: Floats) -> Floats:
        sums = sums if self.mixing is None else sums @ self.mixing
        return np.asarray((sums - self._offset * weights.sum()) / self.scale)

    def _given(self, weights: Floats | None) -> Floats:
        weights = np.ones(self.shape[1]) if weights is None else weights
        return weights if self.missing is None else weights * ~self.missing

    @property
    def _is_stored(self) -> bool:
        return self.features is None and not self.is_sparse

    @property
    def _offset(self) -> Floats | float:
        """What is left to take off the sums. Stored values are centred first, to keep digits."""
        return 0.0 if self._is_stored else self.centre

    @cached_property
    def _short_stretches(self) -> list[slice]:
        length = max(_IN_CACHE // self.count, 64)
        return [slice(None)] if self.is_sparse else stretches(self.shape[1], length)

    def _raw(self, some: slice) -> Any:
        if self.is_sparse:
            return self.source if some == slice(None) else self.source[some]
        if self.features is not None:
            values = self.features(self.source[some])
        elif np.any(self.centre):
            values = np.subtract(self.source[some], self.centre, dtype=float)
        else:
            values = np.asarray(self.source[some], dtype=float)
        return values if self.missing is None else np.nan_to_num(values)

    def _standardised(self, some: slice) -> Floats:
        values = self._raw(some).toarray() if self.is_sparse else self._raw(some)
        values = values if self.mixing is None else values @ self.mixing
        values = (values if self._is_stored else values - self.centre) * (1 / self.scale)
        if self.missing is not None:
            values[self.missing[some]] = 0
        return np.asarray(values)
