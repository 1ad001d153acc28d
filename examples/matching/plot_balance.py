"""
Balance at a glance
===================

Eleven months of weather are weighted to look like December. The love plot shows every level's
difference from the target, and the histogram shows one term in its own units.
"""

import matplotlib.pyplot as plt

import cvxmatch as cm

train, december = cm.datasets.weather_split()
temp = cm.Bins("temp", edges=[30, 40, 50, 60, 70])
terms = [temp, cm.Bins("humid", edges=[45, 60, 80]), cm.Mean("wind_speed"), cm.Mean("visib")]
solution = cm.match(train, december, on=terms, strength=30)
print(solution)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
figure.get_layout_engine().set(wspace=0.06, w_pad=0.1, h_pad=0.1)
solution.plot(ax=left)
solution.plot("histogram", term=temp, ax=right)
right.set_title("Temperature, °F", loc="left", pad=25, weight="bold")
figure.savefig("balance.png", dpi=112)
