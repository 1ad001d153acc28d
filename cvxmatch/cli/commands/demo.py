"""`cvxmatch demo`: the whole idea on real data, in one screen."""

from ..console import out, say

ON = ["temp", "dewp", "origin"]
BINS = 5


def demo() -> None:
    """Weight the weather of January to November to resemble December's."""
    import cvxmatch as cm

    from ..agreement import Run, require_agreement
    from ..balance import balance_table

    train, december = cm.datasets.weather_split()
    say("Making January to November look like December", "bold")
    say(
        f"Weather at New York's airports, 2013: {len(train):,} readings matched to {len(december)}."
    )
    say()
    say(f"  cm.match(train, december, on={ON}, bins={BINS})", "cyan")
    say()

    def run(method: str) -> Run:
        # Modules load on first use, which is no part of a route's time.
        cm.Matching(december, december, on=ON).solve(method)
        return Run.of(cm.Matching(train, december, on=ON, bins=BINS), method=method)

    fast = run("newton")
    out.print(balance_table(fast.solution.balance()))
    say()
    say(f"The price: an effective sample size of {fast.solution.ess:,.0f}, from {len(train):,}.")
    say()
    say("Solved twice: by the fast path, and as written in CVXPY", "bold")
    say()
    require_agreement(fast, run("cvxpy"))
