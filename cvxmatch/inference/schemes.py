"""How replicates change the base weights, and what each counts for in a variance."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from .sampling import Sampling

# A jackknife leaves out a target's clusters in so many random sets at most.
_MOST_TARGET_SETS = 50


class Replicate(NamedTuple):
    """variance = Σ scale · (its estimate − the full sample's)².

    Attributes:
        factors, target_factors: What each row's base weight is multiplied by, or None for 1.
    """

    scale: float
    factors: Floats | None
    target_factors: Floats | None = None


def jackknife_size(sampling: Sampling, target: Sampling | None) -> int:
    """How many replicates `jackknife` gives."""
    own = int(sampling.sizes[sampling.fractions < 1].sum())
    return own + (min(len(target), _MOST_TARGET_SETS) if target else 0)


def jackknife(
    sampling: Sampling, target: Sampling | None, rng: np.random.Generator
) -> Iterator[Replicate]:
    """Leave out each cluster, and let the rest of its stratum make up for it."""
    strata = sampling.stratum[sampling.cluster]
    for cluster, stratum in enumerate(sampling.stratum.tolist()):
        size, fraction = sampling.sizes[stratum], sampling.fractions[stratum]
        if fraction < 1:
            factors = np.where(strata == stratum, size / (size - 1), 1) * (
                sampling.cluster != cluster
            )
            yield Replicate((1 - fraction) * (size - 1) / size, factors)
    if target is not None:
        # Dealt out stratum by stratum, the sets each have their share of every stratum.
        count, sets = min(len(target), _MOST_TARGET_SETS), np.empty(len(target), int)
        sets[np.lexsort((rng.random(len(target)), target.stratum))] = np.arange(len(target)) % count
        for left_out in range(count):
            factors = (sets != left_out) * count / (count - 1)
            yield Replicate((count - 1) / count, None, factors[target.cluster])


def bootstrap(
    sampling: Sampling, target: Sampling | None, rng: np.random.Generator, count: int
) -> Iterator[Replicate]:
    """Draw n − 1 of each stratum's n clusters with replacement (Rao and Wu, 1988)."""
    own, theirs = _draws(sampling, rng), target and _draws(target, rng)
    for _ in range(count):
        yield Replicate(1 / count, next(own), next(theirs) if theirs else None)


def _draws(sampling: Sampling, rng: np.random.Generator) -> Iterator[Floats]:
    sizes, order = sampling.sizes, np.argsort(sampling.stratum, kind="stable")
    # Each draw is from one stratum's run of clusters in that order.
    starts, widths = (np.repeat(one, sizes - 1) for one in (np.cumsum(sizes) - sizes, sizes))
    places = np.argsort(order)[sampling.cluster]
    # Where much of a stratum was drawn, its weights vary less.
    stratum, spread = sampling.stratum[sampling.cluster], np.sqrt(1 - sampling.fractions)
    least, step = (1 - spread)[stratum], (spread * sizes / np.maximum(sizes - 1, 1))[stratum]
    while True:
        drawn = starts + (rng.random(len(widths)) * widths).astype(np.intp)
        yield least + step * np.bincount(drawn, minlength=len(order)).take(places)
