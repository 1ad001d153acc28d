"""Getting sample weights to a scikit-learn learner, however it is wrapped, or saying why not."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..core.arrays import Floats
from ..core.errors import InputError

WEIGHT = "sample_weight"


def fit_weighted(
    estimator: Any, X: Any, y: Any, weights: Floats | None, params: Mapping[str, Any] | None = None
) -> Any:
    """Fit a clone. Routing is switched on or off only within this call, as the estimator needs."""
    model, params = clone(estimator), params or {}
    if weights is None:
        return model.fit(X, y, **params)
    keyword = _keyword(model)
    # Under routing, the user may have asked for weights in a pipeline's other steps too.
    is_on = sklearn.get_config()["enable_metadata_routing"]
    routed = keyword is None or (keyword != WEIGHT and is_on)
    with sklearn.config_context(enable_metadata_routing=routed):
        if keyword and not routed:
            return model.fit(X, y, **{keyword: weights}, **params)
        _request(model, learner=True)
        try:
            return model.fit(X, y, sample_weight=weights, **params)
        except (UnsetMetadataPassedError, NotImplementedError) as error:
            raise InputError(f"The weights cannot reach the learner: {error}") from error


def check_params(params: Any) -> dict[str, Any]:
    """The other arguments of a learner's `fit`."""
    if not isinstance(params, Mapping | None):
        raise InputError(f"params must be a dict of arguments for fit, not {params!r:.60}.")
    if any(str(name).endswith(WEIGHT) for name in params or ()):
        raise InputError(f"The weights are passed as {WEIGHT}, so it cannot be given too.")
    return dict(params or {})


def check_reachable(estimator: Any) -> None:
    """Raise now if weights could not reach the learner later."""
    if _keyword(estimator) is None:
        with sklearn.config_context(enable_metadata_routing=True):
            _request(clone(estimator), learner=True)


def _keyword(estimator: Any) -> str | None:
    """How to spell the weights without routing, if that gets them everywhere they belong."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := _keyword(last)) and f"{name}__{inner}"
    if isinstance(estimator, TransformedTargetRegressor):
        return WEIGHT if estimator.regressor is None else _keyword(estimator.regressor)
    if isinstance(estimator, CalibratedClassifierCV) and estimator.estimator is not None:
        # It would otherwise spend the weights on the calibration alone.
        return WEIGHT if _keyword(estimator.estimator) == WEIGHT else None
    return WEIGHT if hasattr(estimator, "fit") and has_fit_parameter(estimator, WEIGHT) else None


def _request(estimator: Any, learner: bool) -> None:
    """Fill in requests that the user left unset: yes for learners and scorers, no for the rest."""
    if isinstance(estimator, Pipeline):
        for position, (_, step) in enumerate(estimator.steps, 1):
            _request(step, learner and position == len(estimator.steps))
        return
    if not hasattr(estimator, "get_params"):
        return
    parts = list(_parts(list(estimator.get_params(deep=False).values())))
    takes = has_fit_parameter(estimator, WEIGHT)
    if learner and not takes and not parts:
        raise InputError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so the weights cannot reach "
            "the learner. Use one that does, or a function fit(X, y, weights) that resamples."
        )
    for part in parts:
        _request(part, learner and hasattr(part, "predict"))
    for method in ("fit", "score"):
        if setter := getattr(estimator, f"set_{method}_request", None):
            # The base class gives an estimator's own requests, and not those that it passes on.
            own = getattr(BaseEstimator.get_metadata_routing(estimator), method)
            asked = own.requests.get(WEIGHT, ...)
            if asked is None:
                setter(sample_weight=learner)
            elif learner and method == "fit" and asked not in (True, ...):
                raise InputError(
                    f"{type(estimator).__name__} has set_fit_request(sample_weight={asked!r}), so "
                    "the weights cannot reach it."
                )
    # Boosting has a `scoring` too, which is for stopping early and is no scorer.
    if learner and hasattr(estimator, "cv") and getattr(estimator, "scoring", None) is not None:
        estimator.scoring = _weighing(estimator.scoring)


def _weighing(scoring: Any) -> Any:
    """A search's scorers, asking for the weights unless the user has said otherwise."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighing(one) for name, one in scoring.items()}
    scorer = get_scorer(scoring)
    if not hasattr(scorer, "set_score_request"):
        raise InputError("The weights cannot reach a plain scoring function. Use make_scorer.")
    if scorer.get_metadata_routing().score.requests.get(WEIGHT) is None:
        return copy.deepcopy(scorer).set_score_request(sample_weight=True)
    return scorer


def _parts(value: Any) -> Any:
    """The estimators in a parameter's value: itself, a list of named ones, or a search's grid."""
    if hasattr(value, "fit") and not isinstance(value, type):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
