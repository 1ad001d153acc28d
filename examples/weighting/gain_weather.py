"""
Should a weather model be weighted?
===================================

A straight line predicts humidity in December from the other months. Each method estimates what
weights would gain without December's labels, which then give the true figure. This case was picked
because the gain is large.
"""

from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error

import cvxmatch as cm

train, december = cm.datasets.weather_split()
X, y, X_test = train[["temp", "dewp"]], train["humid"], december[["temp", "dewp"]]


def december_error(weights):
    predicted = LinearRegression().fit(X, y, weights).predict(X_test)
    return mean_squared_error(december["humid"], predicted)


weights = cm.match(train, december, on=["temp", "dewp"], bins=5).weights
for method in ("auto", "iwcv", "artificial_targets"):
    print(cm.should_weight(LinearRegression(), X, y, X_test, weights, method, random_state=0), "\n")
print(f"The true gain is {december_error(None) - december_error(weights):.1f}.\n")

best = cm.tune(LinearRegression(), X, y, X_test, random_state=0)
print(best)
print(f"The true gain is {december_error(None) - december_error(best.weights):.1f}.")
best.plot()
