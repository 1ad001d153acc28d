"""Should I weight?

A rule sees the training rows, the test inputs and the weights, and is graded by the true test
errors. Each cell gives how often it was right and its mean regret: the test error of its choice
over that of the better one, less 1. A tie counts as right. The cases are in
`benchmarks/gain_suites`. The rules were tuned on seeds below 300; these start at 1000.
Times are processor time.
"""

import functools
import time
from collections.abc import Callable

import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import cvxmatch as cm
from benchmarks import harness
from benchmarks.gain_suites import generated, real
from benchmarks.gain_suites.case import Case

FIRST = 1000
RULES = {"auto": "auto", "iwcv": "iwcv", "The paper's vote": cm.ArtificialTargets(targets=5)}
SUITES = {
    "Gradient boosting": (generated.boosting, 30),
    "25 noise columns": (generated.noise_columns, 30),
    "Text and missing values": (generated.text_and_gaps, 30),
    **{name: (functools.partial(real.biased_split, name), 30) for name in real.NAMES},
}


class Graded:
    """Some rules' verdicts on a suite, beside the truth."""

    def __init__(self, suite: Callable[[int], Case], count: int, rules: list[str]) -> None:
        cases = [suite(FIRST + k) for k in range(count)]
        errors = np.array([(case.error(None), case.error(case.weights)) for case in cases])
        self.gains = errors[:, 0] - errors[:, 1]
        self.scales = np.maximum(errors.min(axis=1), [case.floor for case in cases])
        self.classifies = np.array([is_classifier(case.estimator) for case in cases])
        self.verdicts = {
            rule: [cm.should_weight(*case.question, RULES[rule], 0) for case in cases]
            for rule in rules
        }

    def regrets(self, rule: str) -> np.ndarray:
        helps = self.each(rule, "helps") if rule in RULES else rule == "Always"
        return np.where(helps, -self.gains, self.gains).clip(0) / self.scales

    def each(self, rule: str, attribute: str) -> np.ndarray:
        return np.array([getattr(verdict, attribute) for verdict in self.verdicts[rule]])

    def cell(self, rule: str, among: np.ndarray | slice = slice(None)) -> str:
        regrets = self.regrets(rule)[among]
        return f"{np.mean(regrets == 0):.1%} / {regrets.mean():.2%}"


def paired(differences: np.ndarray) -> str:
    """A mean and its standard error, in percentage points."""
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return f"{100 * differences.mean():+.2f} ± {100 * error:.2f}"


def scenarios() -> None:
    """300 generated scenarios"""
    graded = Graded(generated.scenario, 300, list(RULES))
    parts = slice(None), ~graded.classifies, graded.classifies
    harness.print_table(
        ["Rule", "All", "Regression", "Classification"],
        ([rule, *(graded.cell(rule, p) for p in parts)] for rule in [*RULES, "Always", "Never"]),
    )
    print("\nThe learners are least squares, ridge, logistic regression and small forests.")
    print("The vote has 5 targets here, not the default 50.\n")

    def row(rule: str) -> list[str]:
        misses = abs(graded.each(rule, "gain") - graded.gains)
        held = misses <= 2 * graded.each(rule, "standard_error")
        close, right = graded.each(rule, "too_close"), graded.regrets(rule) == 0
        shares = held, close, right[close], right[~close]
        return [rule, *(f"{share.mean():.0%}" for share in shares)]

    header = [
        "Rule",
        "Interval holds the gain",
        "Too close to call",
        "Right then",
        "Right otherwise",
    ]
    harness.print_table(header, map(row, ["auto", "iwcv"]))


def suites() -> None:
    """Harder suites, and biased splits of real data"""

    def row(name: str) -> list[str]:
        graded = Graded(*SUITES[name], ["auto", "iwcv"])
        cells = [graded.cell(rule) for rule in ("auto", "iwcv", "Always", "Never")]
        excess = paired(graded.regrets("auto") - graded.regrets("iwcv"))
        return [name, str(len(graded.gains)), *cells, excess]

    header = ["Suite", "Cases", "auto", "iwcv", "Always", "Never", "Regret, auto − iwcv"]
    harness.print_table(header, map(row, SUITES))
    print("\nThe last column is in points, ± one paired standard error. On real data, two cases in")
    print("three have a linear learner and the third a forest; the splits of one data set overlap,")
    print("and a share misclassified below 5% counts as 5% in the regret's denominator.")


def tuning() -> None:
    """Tuning, on the first 60 of those scenarios"""
    errors, infeasible = [], 0
    for seed in range(FIRST, FIRST + 60):
        case = generated.scenario(seed)
        try:
            hard = cm.match(case.X, case.X_test).weights
        except cm.InfeasibleError:
            hard, infeasible = cm.match(case.X, case.X_test, strength=1000).weights, infeasible + 1
        best = cm.tune(*case.question[:4], random_state=0)
        errors.append([case.error(w) for w in (best.weights if best.helps else None, None, hard)])
    each = np.array(errors).T
    harness.print_table(
        ["Rule", "Mean test error", "Above `tune`'s, % of the unweighted error"],
        (
            [rule, f"{own.mean():.4f}", paired((own - each[0]) / each[1]) if k else ""]
            for k, (rule, own) in enumerate(
                zip(["`tune`", "Never weight", "Always match hard"], each, strict=True)
            )
        ),
    )
    print(f"\nHard matching has 10 bins. It was infeasible in {infeasible} scenarios, where a")
    print("strength of 1,000 stands in for it.")


def speed() -> None:
    """Speed"""

    def judged(rows: int, model: object, method: object) -> tuple[cm.Verdict, float]:
        rng = np.random.default_rng(0)
        X, X_test = rng.normal(size=(rows, 8)), rng.normal(0.25, size=(rows, 8))
        y = X.sum(axis=1) + X[:, 0] ** 2 + rng.normal(size=rows)
        y, weights = y > 1 if is_classifier(model) else y, np.exp(0.25 * X.sum(axis=1))
        start = time.process_time()
        verdict = cm.should_weight(model, X, y, X_test, weights, method, 0)
        return verdict, time.process_time() - start

    def batches(rows: int) -> list[str]:
        (batch, fast), (refit, slow) = (
            judged(rows, LinearRegression(), cm.ArtificialTargets(1000, batch=batch))
            for batch in (True, False)
        )
        times = map(harness.milliseconds, (fast, slow))
        return [f"{rows:,}", *times, f"{slow / fast:.0f}×", f"{abs(batch.gain - refit.gain):.0e}"]

    print("A whole verdict from 1,000 artificial targets, for least squares on 8 columns:\n")
    header = ["Rows", "Batch", "Refitting", "Ratio", "Gains differ by"]
    harness.print_table(header, map(batches, (200, 2000)))
    print("\nA verdict on 100,000 training rows and as many test rows:\n")
    harness.print_table(
        ["Learner", "auto", "iwcv"],
        (
            [
                type(model).__name__,
                *(f"{judged(100_000, model, m)[1]:.1f} s" for m in ("auto", "iwcv")),
            ]
            for model in (LinearRegression(), LogisticRegression())
        ),
    )


if __name__ == "__main__":
    sections = {"scenarios": scenarios, "suites": suites, "tuning": tuning, "speed": speed}
    harness.main(sections, ["numpy", "scikit-learn"])
