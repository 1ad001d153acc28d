"""A Gaussian process on linear and Matérn features, with its scales chosen by the evidence.

It extrapolates as far as the data supports, which trees do not, and its posterior says how sure
it is. Half of its Nyström centres are test rows, since that is where it must be right.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import log_softmax, softmax

from ..core.arrays import Array, Floats, Integers, stretches
from ..density.kernels import exponents

_CENTRES = 120
_LENGTHS = (0.75, 1.5, 3.0, 6.0)
_AMPLITUDES = (0.0, *np.logspace(-1.5, 3.5, 11))
_CHOOSING_ROWS = 5000
DRAWS = 24


@dataclass(frozen=True)
class Posterior:
    """A model's view of the truth: values, or rows × class probabilities.

    Attributes:
        test: At the test rows.
        held_out: At each training row, had that row been left out.
        draws: Plausible truths at the test rows, whose spread is its uncertainty.
    """

    test: Floats
    held_out: Floats
    draws: list[Floats]

    def at(self, rows: slice) -> Posterior:
        """The same, at some of the test rows."""
        return Posterior(self.test[rows], self.held_out, [draw[rows] for draw in self.draws])


class Basis:
    """A constant, the columns, and the eigenfunctions of a Matérn kernel on some centres."""

    def __init__(self, centres: Floats, relevance: Floats, length: float) -> None:
        self._centres, self.relevance = centres, relevance
        self._scale = length * np.linalg.norm(relevance) / relevance
        values, vectors = np.linalg.eigh(self._kernel(centres))
        kept = values > 1e-7 * values[-1]
        self._whitener = (vectors[:, kept] / np.sqrt(values[kept]))[:, ::-1]
        self.flat = 1 + centres.shape[1]

    def __call__(self, x: Floats) -> Floats:
        curves = [self._kernel(x[some]) @ self._whitener for some in stretches(len(x), 1000)]
        slopes = x * (self.relevance / np.linalg.norm(self.relevance))
        return np.column_stack([np.full(len(x), 3.0), slopes, np.vstack(curves)])

    def _kernel(self, x: Floats) -> Floats:
        distances = np.sqrt(-10 * exponents(x, self._centres, self._scale))
        kernel: Floats = (1 + distances + np.square(distances) / 3) * np.exp(-distances)
        return kernel


@dataclass(frozen=True)
class _Prior:
    evidence: float
    basis: Basis
    slope: float
    amplitude: float

    def features(self, x: Floats, curves: int | None = None) -> Floats:
        """Scaled so that each coefficient has the noise's variance for its prior."""
        features, flat = self.basis(x), self.basis.flat
        features[:, :flat] *= np.sqrt(self.slope)
        features[:, flat:] *= np.sqrt(self.amplitude)
        if not self.amplitude:
            return features[:, :flat]
        return features if curves is None else features[:, : flat + curves]


def gaussian_process(
    x: Floats, y: Array, x_test: Floats, classes: int, relevance: Floats, rng: np.random.Generator
) -> Posterior:
    """The posterior, averaged over the likeliest scales. `classes` is 0 for regression."""
    targets = np.eye(classes)[y] if classes else y[:, None]
    if classes == 2:  # Either column says all that the other does.
        targets = targets[:, 1:]
    centre = targets.mean(axis=0)
    rows = rng.permutation(len(x))[:_CHOOSING_ROWS]
    centres = np.vstack([x[rows[: _CENTRES // 2]], rng.permutation(x_test)[: _CENTRES // 2]])
    scales = itertools.product([np.ones(x.shape[1]), relevance], _LENGTHS)
    bases = (Basis(centres, *scale) for scale in scales)
    priors = [_likeliest_prior(basis, x[rows], (targets - centre)[rows]) for basis in bases]
    priors.sort(key=lambda prior: -prior.evidence)
    if classes:
        # A clean boundary is a jump in the labels, which asks for a short scale; in the scores
        # behind them it may be smooth and steep.
        best = priors[0].basis
        priors = [_Prior(0, best, 10.0, amplitude) for amplitude in (0, 1, 6, 36, 200)]
        priors.append(_Prior(0, Basis(centres, best.relevance, 3.0), 100.0, 3000.0))
        if len(x) > 2 * len(rows):  # A sample finds the likeliest, and only that sees every row.
            trials = [
                _classify(one, x[rows], y[rows], x[:1], classes, rng)[0] for one in priors[1:]
            ]
            priors = [priors[1 + int(np.argmax(trials))]]
        fits = [_classify(prior, x, y, x_test, classes, rng) for prior in priors]
    else:
        priors = [c for c in priors[:3] if c.evidence > priors[0].evidence - 4]
        fits = [(c.evidence, _regress(c, x, y, x_test, rng)) for c in priors]
    evidences, posteriors = zip(*fits, strict=True)
    return blend(posteriors, softmax(evidences), rng)


def blend(posteriors: Sequence[Posterior], shares: Floats, rng: np.random.Generator) -> Posterior:
    """A weighted mean of posteriors, whose draws come from each in proportion."""
    test = np.tensordot(shares, [posterior.test for posterior in posteriors], 1)
    held_out = np.tensordot(shares, [posterior.held_out for posterior in posteriors], 1)
    sources = [posteriors[k].draws for k in rng.choice(len(posteriors), DRAWS, p=shares).tolist()]
    return Posterior(test, held_out, [draws[k % len(draws)] for k, draws in enumerate(sources)])


def _likeliest_prior(basis: Basis, x: Floats, targets: Floats) -> _Prior:
    """The prior variances with the most evidence, the noise's variance being profiled out."""
    features, flat, n = basis(x), basis.flat, len(x)
    gram, pulls, total = features.T @ features, features.T @ targets, np.square(targets).sum(axis=0)
    priors = []
    for slope in (0.3, 10.0):
        own = gram[:flat, :flat] + np.eye(flat) / slope
        across = np.linalg.solve(own, np.hstack([gram[:flat, flat:], pulls[:flat]]))
        curved, fitted = np.hsplit(across, [len(gram) - flat])
        values, vectors = np.linalg.eigh(gram[flat:, flat:] - gram[flat:, :flat] @ curved)
        values = values.clip(0)
        left = np.square(vectors.T @ (pulls[flat:] - gram[flat:, :flat] @ fitted))
        unexplained = total - (pulls[:flat] * fitted).sum(axis=0)
        volume = np.linalg.slogdet(slope * own)[1]
        for amplitude in _AMPLITUDES:
            residual = unexplained - (amplitude / (1 + amplitude * values)) @ left
            residual = residual.clip(1e-12 * total + 1e-300)
            cost = n * np.log(residual).mean()
            evidence = -(cost + volume + np.log1p(amplitude * values).sum()) / 2
            priors.append(_Prior(float(evidence), basis, slope, amplitude))
    return max(priors, key=lambda prior: prior.evidence)


def _regress(
    prior: _Prior, x: Floats, y: Floats, x_test: Floats, rng: np.random.Generator
) -> Posterior:
    features, at_test, centred = prior.features(x), prior.features(x_test), y - y.mean()
    root = np.linalg.cholesky(features.T @ features + np.eye(features.shape[1]))
    whitened = solve_triangular(root, features.T, lower=True, check_finite=False)
    pull = whitened @ centred
    residuals = centred - pull @ whitened
    noise = np.sqrt(max(centred @ residuals, 0) / len(y))
    shakes = noise * rng.standard_normal((len(pull), DRAWS))
    curves = at_test @ solve_triangular(root.T, np.column_stack([pull, pull[:, None] + shakes]))
    held_out = y - residuals / (1 - np.vecdot(whitened.T, whitened.T))
    mean, *draws = y.mean() + curves.T
    return Posterior(mean, held_out, draws)


def _classify(
    prior: _Prior, x: Floats, y: Integers, x_test: Floats, classes: int, rng: np.random.Generator
) -> tuple[float, Posterior]:
    """Laplace's approximation for softmax regression, and its evidence."""
    curves = min(600 // classes, 60)
    features, at_test = prior.features(x, curves), prior.features(x_test, curves)
    # Scores that sum to zero over the classes have one dimension fewer, and treat all alike.
    contrasts = np.linalg.svd(np.eye(classes) - 1 / classes)[0][:, :-1]
    width, k, observed = features.shape[1], classes - 1, np.eye(classes)[y]

    def log_posterior(weights: Floats) -> float:
        logs = log_softmax(features @ weights.T @ contrasts.T, axis=1)
        return float(np.vdot(logs, observed) - np.vdot(weights, weights) / 2)

    weights, value = np.zeros((k, width)), -np.inf
    for _ in range(25):
        chances = softmax(features @ weights.T @ contrasts.T, axis=1)
        expected = chances @ contrasts
        spreads = np.einsum("nc,ca,cb->nab", chances, contrasts, contrasts, optimize=True)
        spreads -= expected[:, :, None] * expected[:, None]
        hessian = np.eye(k * width).reshape(k, width, k, width)
        for a, b in itertools.combinations_with_replacement(range(k), 2):
            hessian[a, :, b] += (features.T * spreads[:, a, b]) @ features
        factor = cho_factor(hessian.reshape(k * width, -1), check_finite=False)
        errors = observed @ contrasts - expected
        step = cho_solve(factor, (errors.T @ features - weights).ravel()).reshape(k, width)
        while (reached := log_posterior(weights + step)) < value - 1e-9:
            step /= 2
        weights, gain, value = weights + step, reached - value, reached
        if gain < 0.01:
            break

    root = solve_triangular(np.triu(factor[0]), np.eye(k * width)).reshape(k, width, -1)
    normal = rng.standard_normal((k * width, DRAWS // 2))
    shakes = np.moveaxis(root @ np.hstack([normal, -normal]), 2, 0)

    def plausibility(scale: float) -> float:
        """The variational bound of the approximation, narrowed by a scale."""
        mean = np.mean([log_posterior(weights + scale * shake) for shake in shakes[:: DRAWS // 6]])
        return float(mean + k * width * np.log(scale))

    # Where classes separate cleanly the approximation is far too wide, and its draws misfit.
    drawn = weights + max((1.0, 0.8, 0.6, 0.45, 0.3), key=plausibility) * shakes
    draws = [softmax(at_test @ one.T @ contrasts.T, axis=1) for one in drawn]
    # Leaving a row out moves its scores by one Newton step.
    scores = features @ weights.T
    for some in stretches(len(x), 500):
        spread = np.moveaxis(features[some] @ root, 0, 1)
        variances = spread @ spread.mT
        leverage = variances @ spreads[some]
        moves = np.linalg.solve(np.eye(k) - leverage, variances @ errors[some, :, None])
        scores[some] -= moves[:, :, 0]
    evidence = value - float(np.log(factor[0].diagonal()).sum())
    return evidence, Posterior(np.mean(draws, axis=0), softmax(scores @ contrasts.T, axis=1), draws)
