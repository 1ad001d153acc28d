"""Standard errors, replicates and effects

A time runs from a table to the result, and includes the first solve and every certificate.
"""

import functools

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit, ndtr, ndtri

import cvxmatch as cm
from benchmarks import harness, matching


def survey(rows: int) -> tuple[pd.DataFrame, dict]:
    edges = ndtri(np.linspace(0, 1, 11))
    train = matching.normals(rows, 10).apply(np.digitize, bins=edges[1:-1])
    counts = dict(enumerate((rows * np.diff(ndtr(edges - 0.2))).tolist()))
    margins, cluster = dict.fromkeys(train, counts), np.arange(rows) // 50
    y = train.sum(axis=1) + np.random.default_rng(1).normal(size=rows)
    return train.assign(
        y=y, w=1.0, cluster=cluster, stratum=cluster % 20, row=np.arange(rows)
    ), margins


def replicates() -> None:
    """500 raked bootstrap replicates of 100,000 rows × 100 levels

    Ours have the bounds 0.6 and 1.6, which bind. svy has no bounds, and is timed on 50 replicates,
    times ten. The standard errors are of one mean, and differ by chance."""
    import svy

    train, margins = survey(100_000)

    def ours(cluster):
        solution = cm.match(train, margins, distance="entropy", bounds=(0.6, 1.6), base_weights="w")
        return solution.replicates(n=500, strata="stratum", cluster=cluster, random_state=0)

    def theirs(cluster):
        design = svy.Design(wgt="w", psu=cluster, stratum="stratum")
        sample = svy.Sample(pl.from_pandas(train), design).weighting.create_bs_wgts(
            n_reps=50, rstate=0
        )
        # At our tolerance it stops a little short of it, and would otherwise raise.
        return sample.weighting.rake(controls=margins, tol=1e-6, on_nonconvergence="ignore")

    def lines():
        for name, cluster in ("2,000 clusters", "cluster"), ("Single rows", "row"):
            seconds = harness.best_time(functools.partial(ours, cluster), least=2)
            raked, taken = harness.timed(functools.partial(theirs, cluster))
            error = raked.estimation.mean("y", method="replication").estimates[0].se
            errors = f"{ours(cluster).estimates('y')['standard_error'][0]:.4f}, {error:.4f}"
            yield [
                name,
                *map(harness.milliseconds, (seconds, 10 * taken)),
                f"{10 * taken / seconds:.0f}",
                errors,
            ]

    harness.print_table(["Drawn", "cvxmatch", "svy", "Lead", "Standard errors"], lines())


def large() -> None:
    """A million rows"""
    rng = np.random.default_rng(0)
    study = pd.DataFrame(rng.standard_normal((50, 10**6)).T).add_prefix("x")
    columns, score = list(study), study.to_numpy() @ rng.normal(0, 0.1, 50)
    study["treated"] = rng.random(len(study)) < expit(score - 0.5)
    study["y"] = 3 * score + study["treated"] + rng.standard_normal(len(study))
    train, margins = survey(10**6)

    def effect(estimand, distance):
        return cm.match_groups(study, "treated", columns, estimand, distance=distance).effect("y")

    jobs = {
        f"{estimand} on 50 covariates, {distance}, with its interval": functools.partial(
            effect, estimand, distance
        )
        for estimand in ("ATT", "ATE")
        for distance in ("quadratic", "entropy")
    }
    jobs["A mean under 100 levels"] = lambda: cm.match(train, margins).estimates("y")
    jobs["The same, with 20,000 clusters in strata"] = lambda: cm.match(train, margins).estimates(
        "y", strata="stratum", cluster="cluster"
    )
    lines = (
        [name, harness.milliseconds(harness.best_time(job, least=2))] for name, job in jobs.items()
    )
    harness.print_table(["Job", "Time"], lines)


if __name__ == "__main__":
    harness.main({"replicates": replicates, "large": large}, ["numpy", "pandas", "svy"])
