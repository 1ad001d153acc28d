"""
A representative test set
=========================

Choose 60 of the year's readings to stand for December, with no weights. Each airport gets its share
to within a row, and a kernel looks after the weather.
"""

import matplotlib.pyplot as plt

import cvxmatch as cm

pool, december = cm.datasets.weather_split()
problem = cm.Matching(pool, december, on=["origin", cm.Kernel(["temp", "humid"])])
chosen = problem.select(60, random_state=0)
print(chosen)

for table, label, size in (
    (pool, "pool", 2),
    (december, "December", 6),
    (pool.iloc[chosen.rows], "chosen", 30),
):
    plt.scatter(table["temp"], table["humid"], s=size, label=label)
plt.xlabel("Temperature")
plt.ylabel("Humidity")
plt.legend()
