"""`cvxmatch demo`: the whole idea on real data, in one screen."""

from typing import Any

import cvxmatch as cm

from ..console import out, say

ON = ["temp", "dewp", "origin"]
FEATURES = ["temp", "dewp"]
BINS = 5


def demo() -> None:
    """Weight the weather of January to November to resemble December's, and judge the weights."""
    from ..agreement import Run, require_agreement
    from ..balance import balance_table

    train, december = cm.datasets.weather_split()
    say("Making January to November look like December", "bold")
    counts = f"{len(train):,} readings matched to {len(december)}"
    say(f"Weather at New York's airports, 2013: {counts}.\n")
    say(f"  cm.match(train, december, on={ON}, bins={BINS})\n", "cyan")

    def run(method: str) -> Run:
        # Modules load on first use, which is no part of a route's time.
        cm.Matching(december, december, on=ON).solve(method)
        return Run.of(cm.Matching(train, december, on=ON, bins=BINS), method=method)

    fast = run("newton")
    out.print(balance_table(fast.solution.balance()))
    ess = fast.solution.ess
    say(f"\nThe price: an effective sample size of {ess:,.0f}, from {len(train):,}.\n")
    say("Solved twice: by the fast path, and as written in CVXPY\n", "bold")
    require_agreement(fast, run("cvxpy"))
    _judge(train, december, fast.solution.weights)


def _judge(train: Any, december: Any, weights: Any) -> None:
    from sklearn.linear_model import LinearRegression

    X, y, X_test = train[FEATURES], train["humid"], december[FEATURES]
    say("\nShould a linear model of humid ~ temp + dewp use these weights?\n", "bold")
    say("  cm.should_weight(LinearRegression(), X, y, X_december, weights)\n", "cyan")
    say(f"{cm.should_weight(LinearRegression(), X, y, X_test, weights, random_state=0)}\n")
    plain, weighted = (
        ((LinearRegression().fit(X, y, w).predict(X_test) - december["humid"]) ** 2).mean()
        for w in (None, weights)
    )
    say("The verdict saw none of December's labels. The true mean squared error there is")
    say(f"{plain:.1f} without the weights and {weighted:.1f} with them.")
    say("This case was picked as an illustration: weights often gain less, or do harm.")
