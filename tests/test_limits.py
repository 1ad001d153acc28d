"""Each limit in docs/limits.md refuses before the work, in a process that could not afford it."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

# The caps come after the imports and the inputs, whose size varies by platform. They allow 400 MB
# and 20 s of processor time more, for all the calls together.
PROGRAM = """
import resource, sys
import cvxpy, numpy as np, pandas as pd, scipy.stats
import cvxmatch as cm
from cvxmatch.dual.features import fourier, polynomial
from sklearn.linear_model import Ridge

Dual, Density, Classifier = cm.DualDistribution, cm.TargetedDensity, cm.DensityMarginClassifier
half_spaces, x = cm.touchstones.half_spaces, np.linspace(0, 1, 100_000)[:, None]
coins = np.random.default_rng(0).integers(2, size=(2_000_000, 6), dtype=np.int8)
cm.match([[0], [1]], [[0], [1]])

def linear(d, n, k=2):
    return Dual.linear(np.cos(np.outer(np.linspace(0, 3, d), range(k))), np.ones(d) / d, n)

def capped(problem):
    return problem.subject_to(problem.p <= 0.5)

held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
spent = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
resource.setrlimit(resource.RLIMIT_AS, (held + 400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (spent + 20,) * 2)
for call in sys.argv[1:]:
    try:
        eval(call)
        outcome = "not refused"
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    print(outcome, flush=True)
"""

LIMITS = {
    "cm.match(x, x, bins=10**9)": "100,000",
    "cm.Bins(0, 10**9)": "100,000",
    "cm.Components(1, bins=10**9)": "100,000",
    "cm.match(coins, coins[:99], method='cvxpy')": (
        '12,000,000. To use one that can, give method="newton"'
    ),
    "(p := cm.Matching(x, x, bins=7000)).subject_to(p.mean(0) <= 1).solve('reduced')": (
        '6,000). To use one that can, give method="cvxpy"'
    ),
    "linear(30, 30).solve('newton')": 'method="stochastic"',
    "Dual.from_estimator(Ridge(), x[:12], np.ravel, np.ones(12), 12).solve('newton')": "listing",
    "linear(12, 10).solve('gp')": '50,000. To use one that can, give method="newton"',
    "capped(linear(20_000, 50)).solve('large_sample')": "2,500 points",
    "linear(1000, 10, k=1000)": "100,000,000",
    "Dual.from_samples(x * np.ones(9), lambda x: x, 10)": "100,000. Use fewer",
    "fourier(10**9)": "2,000",
    "polynomial(10**6)(x)": "2,000",
    "Density(x, half_spaces(x[:9], 5))": "8,000 distinct rows",
    "Density(x[:8000], half_spaces(x[:9], 50_000))": "50,000,000 integrals",
    "half_spaces(x, 10**9)": "100,000",
    "Classifier().fit(x, x[:, 0] > 0.5)": "8,000. Use sklearn's SVC",
    "Classifier(max_unlabeled=10**5).fit(x[:9], [0, 1, 0] * 3, x)": "8,000",
}


def test_each_limit_refuses_at_once():
    ended = subprocess.run([sys.executable, "-c", PROGRAM, *LIMITS], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    for (call, words), line in zip(LIMITS.items(), ended.stdout.splitlines(), strict=True):
        assert line.startswith("InputError"), call
        assert words in line, call
