"""
What matching costs, and how fast it is found
=============================================

Stronger matching leaves less mismatch and a smaller effective sample. Newton's method and the
paper's Jacobi iteration reach the same weights. The report puts it all on one page.
"""

import matplotlib.pyplot as plt

import cvxmatch as cm

problem = cm.Matching(*cm.datasets.weather_split(), on=["temp", "humid"], strength=3)
solution, jacobi = problem.solve(), problem.solve(method="jacobi")
print(f"Newton took {len(solution.history)} steps, and Jacobi {len(jacobi.history)}.")

_, (left, middle, right) = plt.subplots(1, 3, figsize=(15, 4), layout="constrained")
solution.plot("path", ax=left)
solution.plot("weights", ax=middle)
solution.plot("convergence", others=[jacobi], ax=right)
solution.report("report.html")
