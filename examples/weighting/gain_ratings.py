"""
Ratings: judging a learner that is not an estimator
===================================================

Each user's latest ratings are the test set, so it has lighter users and later times than the
training set. The rows are matched on item popularity, user load and time since the user's first
rating, none of which the learner sees. It is a matrix factorisation, written as a plain function.
The built-in surrogate cannot learn from ids, so a larger factorisation takes its place.
"""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

import cvxmatch as cm

USERS, ITEMS = 300, 80
rng = np.random.default_rng(0)

loads = rng.lognormal(3.3, 0.7, USERS).clip(8, ITEMS).astype(int)
appeal = rng.dirichlet(np.full(ITEMS, 2.0))
user = np.repeat(np.arange(USERS), loads)
item = np.concatenate([rng.choice(ITEMS, load, replace=False, p=appeal) for load in loads])
time = np.concatenate([rng.uniform(0, 500) + rng.exponential(5, n).cumsum() for n in loads])
tastes, traits = rng.normal(size=(USERS, 4)) * [0.8, 0.5, 0.3, 0.2], rng.normal(size=(ITEMS, 4))
stars = 3.5 + np.vecdot(tastes[user], traits[item]) + rng.normal(0, 0.5, len(user))

ratings = pd.DataFrame({"user": user, "item": item, "time": time, "stars": stars})
latest = ratings.groupby("user").cumcount(ascending=False) < 4
ratings["popularity"] = np.bincount(item[~latest], minlength=ITEMS)[item]
ratings["load"] = loads[user]
ratings["since"] = ratings["time"] - ratings.groupby("user")["time"].transform("min")
train, test = ratings[~latest], ratings[latest]


def factorise(X, y, weights, rank, ridge=2.0):
    """Alternating weighted least squares. Returns a function that predicts."""
    mean, cells = np.average(y, weights=weights), (X["user"], X["item"])
    mass, pull = (sp.csr_array((v, cells), (USERS, ITEMS)) for v in (weights, weights * (y - mean)))

    def solve(mass, pull, others):
        products = (others[:, :, None] * others[:, None]).reshape(len(others), -1)
        grams = (mass @ products).reshape(-1, rank, rank) + ridge * np.eye(rank)
        return np.linalg.solve(grams, (pull @ others)[:, :, None])[:, :, 0]

    items = np.random.default_rng(0).normal(size=(ITEMS, rank))
    for _ in range(12):
        users = solve(mass, pull, items)
        items = solve(mass.T, pull.T, users)
    return lambda X: mean + np.vecdot(users[X["user"]], items[X["item"]])


small, large = partial(factorise, rank=2), partial(factorise, rank=6)
X, y, X_test = train[["user", "item"]], train["stars"].to_numpy(), test[["user", "item"]]
problem = cm.Matching(train, test, on=["popularity", "load", "since"], bins=5)
method = cm.Auto(model=large)


def test_error(weights):
    return np.mean((small(X, y, weights)(X_test) - test["stars"]) ** 2)


plain, weights = test_error(np.ones(len(y))), problem.solve().weights
print(cm.should_weight(small, X, y, X_test, weights, method, random_state=0))
print(f"True test error: {plain:.3f} unweighted, {test_error(weights):.3f} matched hard.\n")

best = cm.tune(small, X, y, X_test, problem=problem, bins=[5], method=method, random_state=0)
print(best)
print(f"True test error: {test_error(best.weights):.3f} with that choice.")
best.plot()
