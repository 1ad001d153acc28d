"""The answer to "should I weight?"."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

import numpy as np

from ..display.labels import short
from ..display.page import Element
from ..display.rows import Gains
from ..display.showing import Charts, Shown

ASSUMPTION = "This assumes that y depends on X in the same way in the training and the test data."
SIGNIFICANT = 0.01


@dataclass(frozen=True, repr=False)
class Verdict(Shown):
    """Whether weights are expected to lower a learner's test error.

    Attributes:
        helps: The decision.
        gain: The estimated drop in test error: squared error, or the share misclassified; or with
            `scoring`, the rise in that score.
        standard_error: The uncertainty of that estimate, if the assumption holds.
        error: The estimated test error without weights; with `scoring`, minus the score.
        method: The method that was asked for.
        trust: Under "auto", the surrogate's share in the estimate; cross-validation has the rest.
        votes: For artificial targets, how many favoured weighting.
        targets: How many of them voted.
        match_benefit: For artificial targets, what the paper's split of the gain owes to matching.
        sample_loss: What it loses to the smaller effective sample.
        scoring: The scorer's name, if one was given.
        p_value: With `labelled`, the chance of labels so unlike the training data's if y depended
            on X in the same way.
        doubt: The part of the standard error that is a surrogate's own uncertainty.
    """

    helps: bool
    gain: float
    standard_error: float
    error: float
    method: str
    trust: float | None = None
    votes: int | None = None
    targets: int | None = None
    match_benefit: float | None = None
    sample_loss: float | None = None
    scoring: str | None = None
    p_value: float | None = None
    doubt: float | None = None

    @property
    def assumption_holds(self) -> bool | None:
        """False if labelled rows show that y depends on X in another way. None without any."""
        return None if self.p_value is None else self.p_value > SIGNIFICANT

    @property
    def assumption(self) -> str:
        """What the estimate takes for granted, or what the labelled rows say of that."""
        if self.p_value is None:
            return ASSUMPTION
        if self.assumption_holds:
            return (
                "The labelled rows do not contradict the assumption that y depends on X in the "
                f"same way in both sets (p = {self.p_value:.2g}), and have corrected the estimate."
            )
        return (
            "The labelled rows are not what the training data predicts "
            f"(p = {self.p_value:.2g}): y depends on X differently in the test data, or that lies "
            "too far out to predict. The estimate allows for this. Train on labelled test rows too."
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The gain, give or take two standard errors."""
        return self.gain - 2 * self.standard_error, self.gain + 2 * self.standard_error

    @property
    def too_close(self) -> bool:
        """Whether that interval holds zero."""
        return abs(self.gain) <= 2 * self.standard_error

    @property
    def headline(self) -> str:
        """The decision in a few words."""
        if self.too_close:
            return f"Too close to call; it leans {'toward' if self.helps else 'against'} weighting."
        return "Weight." if self.helps else "Do not weight."

    def summary_blocks(self) -> list[Element]:
        headline, *reasons = repr(self).splitlines()
        return [headline, " ".join(reasons)]

    def _charts(self) -> Charts:
        return {"gain": self._gain_chart}

    def _gain_chart(self) -> Gains:
        return Gains(
            title=self.headline,
            note="Without weights {} is about {:.3g}.".format(*self._measure),
            labels=[short(self.method)],
            gains=np.array([self.gain]),
            margins=np.array([2 * self.standard_error]),
        )

    @property
    def _measure(self) -> tuple[str, float]:
        """What is measured, and its value without weights."""
        return (self.scoring, -self.error) if self.scoring else ("the test error", self.error)

    def __bool__(self) -> bool:
        return self.helps

    def __repr__(self) -> str:
        name, before = self._measure
        change = "lower" if (self.gain > 0) == (self.scoring is None) else "raise"
        words = [
            f"By {self.method}, the weights would {change} {name} by {abs(self.gain):.3g} "
            f"± {2 * self.standard_error:.2g}, from about {before:.3g}."
        ]
        if self.trust is not None:
            share = f"{self.trust:.0%}"
            words.append(f"The surrogate counts for {share}, and cross-validation for the rest.")
        if self.votes is not None:
            words.append(
                f"{self.votes:,} of {self.targets:,} targets vote for weighting; the match benefit "
                f"is {self.match_benefit:.3g} and the sample loss {self.sample_loss:.3g}."
            )
        return f"{self.headline}\n{textwrap.fill(' '.join([*words, self.assumption]), 80)}"
