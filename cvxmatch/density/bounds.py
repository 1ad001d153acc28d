"""What theory promises about the error on fresh functions (Shawe-Taylor and Dolia, 2006)."""

from __future__ import annotations

import math

import numpy as np

from ..core.arrays import Floats


class Guarantee(float):
    """An upper bound, which prints with a plain statement of what it is worth."""

    statement: str

    def __new__(cls, value: float, statement: str = "") -> Guarantee:
        guarantee = super().__new__(cls, value)
        guarantee.statement = statement
        return guarantee

    @property
    def vacuous(self) -> bool:
        """Whether it says nothing, the loss being at most 1 anyway."""
        return self >= 1

    def __repr__(self) -> str:
        return f"{float(self):.4g}: {self.statement}"


def complexity(norms: Floats, log_peak: float, smoothness: float) -> Guarantee:
    """Theorem 2: (2B / m) √Σ min(C² ‖f‖₁², ‖f‖₁ ‖f‖∞), with C² = κ(x, x) and B² = C² αᵀKα."""
    if reason := _why_infinite(norms):
        return Guarantee(math.inf, reason)
    volumes = _volumes(norms, log_peak)
    value = 2 * math.sqrt(smoothness * np.minimum(np.square(volumes), volumes).sum()) / len(norms)
    return _stated(value, "an upper bound on the empirical Rademacher complexity")


def error_bound(
    norms: Floats,
    log_peak: float,
    smoothness: float,
    rows: int,
    fitted: float,
    lipschitz: float,
    delta: float,
) -> Guarantee:
    """Theorem 3, for m functions, with probability 1 − δ:

    error ≤ L √((2 / rows) ln(4m / δ)) + fitted + L (2BC / m) √Σ ‖f‖₁² + √((9 / 2m) ln(4 / δ)).
    """
    if reason := _why_infinite(norms):
        return Guarantee(math.inf, reason)
    m = len(norms)
    sampling = math.sqrt(2 / rows * math.log(4 * m / delta))
    capacity = 2 * math.sqrt(smoothness * np.square(_volumes(norms, log_peak)).sum()) / m
    value = lipschitz * (sampling + capacity) + fitted + math.sqrt(4.5 / m * math.log(4 / delta))
    meaning = f"with probability {1 - delta:g}, the mean loss on fresh functions is no more"
    return _stated(value, meaning)


def _volumes(norms: Floats, log_peak: float) -> Floats:
    """κ(x, x) ‖f‖₁, which has no units."""
    with np.errstate(over="ignore", divide="ignore"):
        return np.exp(np.log(norms) + log_peak).clip(max=1e150)


def _why_infinite(norms: Floats) -> str:
    if not len(norms):
        return "no bound, since the density was fitted to no functions"
    if np.isnan(norms).any():
        return "no bound, since the L1 norms of your own functions are not known"
    if np.isinf(norms).any():
        return "infinite, since half-spaces and orthants have infinite L1 norms"
    return ""


def _stated(value: float, meaning: str) -> Guarantee:
    return Guarantee(value, meaning if value < 1 else "vacuous, since the loss is at most 1 anyway")
