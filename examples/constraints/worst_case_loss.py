"""
The worst loss of a model under shift
=====================================

How bad could a model's error get, if the data moved by no more than some Kullback–Leibler
divergence? Knowing that the target keeps its temperatures rules out the shifts that hurt most.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

import cvxmatch as cm

train, _ = cm.datasets.weather_split()
X, y = train[["temp", "dewp"]], train["humid"]
train = train.assign(loss=(LinearRegression().fit(X, y).predict(X) - y) ** 2)
radii = np.geomspace(0.003, 0.3, 5)

for on in (["origin"], ["origin", "temp", "humid"]):
    p = cm.Matching(train, train, on)
    worst = [p.subject_to(p.divergence("entropy") <= radius).range("loss").high for radius in radii]
    print(f"Holding {', '.join(on)}: {np.round(worst, 1)}")
    plt.semilogx(radii, worst, marker="o", label=f"holding {', '.join(on)}")

plt.axhline(train["loss"].mean(), color="grey", label="no shift")
plt.xlabel("Kullback–Leibler divergence")
plt.ylabel("Worst mean squared error")
plt.legend()
