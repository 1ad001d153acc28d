"""rswjax needs Python 3.11, so it runs here, in an environment of its own.

Arrays come in on standard input, and the weights and the seconds go out the same way.
"""

import io
import sys
import time

import numpy as np
import rswjax

given = np.load(io.BytesIO(sys.stdin.buffer.read()))
if "count" in given:
    loss, regulariser = rswjax.LeastSquaresLoss, rswjax.BooleanRegularizer(int(given["count"]))
else:
    loss, regulariser = rswjax.EqualityLoss, rswjax.KLRegularizer(given["prior"])
arguments = given["F"].T, None, [loss(given["targets"])], regulariser, 1.0
rswjax.rsw(*arguments, maxiter=2)
start = time.perf_counter()
weights = np.asarray(rswjax.rsw(*arguments)[0])
np.save(sys.stdout.buffer, np.append(weights, time.perf_counter() - start))
