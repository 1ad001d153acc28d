"""Small problems whose answer is plain: a straight line through a bend, tested on one side."""

import numpy as np

NAMES = np.array(["low", "mid", "top"])


def bend(classes=0, rows=300, seed=0):
    """X, y, X_test, the test labels, and the weights that favour the test rows' side."""
    rng = np.random.default_rng(seed)
    X, X_test = rng.uniform(-2, 2, (rows, 2)), rng.uniform([0.5, -2], 2, (1500, 2))

    def labels(x):
        score = 2 * np.abs(x[:, 0]) + x[:, 1] + 0.1 * rng.normal(size=len(x))
        return np.digitize(score, {2: [2], 3: [1.3, 2.7]}[classes]) if classes else score

    return X, labels(X), X_test, labels(X_test), np.where(X[:, 0] > 0.5, 1.0, 0.01)


def least_squares(X, y, weights):
    """A learner that is a plain function."""
    root = np.sqrt(weights)
    slopes = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]) * root[:, None], y * root)[0]
    return lambda X: X @ slopes[:-1] + slopes[-1]


def true_gain(fit, X, y, X_test, y_test, weights):
    """The drop in squared error, or in the share misclassified, by the test labels."""
    guesses = [fit(X, y, w)(X_test) for w in (np.ones(len(y)), weights / weights.mean())]
    errors = [(g - y_test) ** 2 if y.dtype.kind == "f" else g != y_test for g in guesses]
    return errors[0].mean() - errors[1].mean()


def as_function(estimator):
    return lambda X, y, weights: estimator.fit(X, y, sample_weight=weights).predict
