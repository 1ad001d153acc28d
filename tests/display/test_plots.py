"""What is drawn, read back from the axes."""

import itertools
import subprocess
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import cvxmatch as cm
from cvxmatch.display.convergence import plot_convergence


def words(texts):
    return [text.get_text() for text in texts]


def assert_legible(ax):
    """Every word is inside the figure, and clear of every other."""
    ax.figure.draw_without_rendering()
    texts = [ax._left_title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
    texts += ax.get_legend().get_texts() if ax.get_legend() else []
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        texts += [t.label1 for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]
    frame = ax.figure.bbox
    assert [w for w, box in boxes if not all(frame.contains(*c) for c in box.corners())] == []
    assert [(v, w) for (v, a), (w, b) in itertools.combinations(boxes, 2) if a.overlaps(b)] == []


def test_the_love_plot_shows_standardised_differences(small):
    ax = small.plot()
    _, before, after = ax.lines
    expected = 0.25 / np.sqrt((3 / 16 + 1 / 4) / 2)
    assert words(ax.get_yticklabels()) == ["g: a", "g: b"]
    assert_allclose(before.get_xdata(), [expected, -expected])
    assert_allclose(after.get_xdata(), 0, atol=1e-9)


def test_a_mean_is_measured_in_training_deviations():
    solution = cm.match(pd.DataFrame({"x": [0.0, 4.0]}), {"x": 3.0})
    assert_allclose(solution.plot().lines[1].get_xdata(), [-0.5])
    assert_allclose([bar.get_height() for bar in solution.plot("histogram").patches], [2, 3])


def test_the_histogram_shows_all_three_shares(small):
    ax = small.plot("histogram", term="g")
    assert_allclose([bar.get_height() for bar in ax.patches], [0.75, 0.25, 0.5, 0.5])
    assert_allclose([ends[0, 1] for ends in ax.collections[0].get_segments()], [0.5, 0.5])


def test_the_weights_are_counted(small):
    counts, edges, _ = small.plot("weights").patches[0].get_data()
    assert (counts[0], counts[-1], counts.sum()) == (3, 1, 4)
    assert_allclose(edges[[0, -1]], [2 / 3, 2])


def test_the_path_has_each_strengths_sample_size_and_mismatch(small):
    path, answer = small.plot("path", strengths=[5, 1]).lines
    for strength, (ess, mismatch) in zip([1, 5], path.get_xydata(), strict=True):
        w = small.problem.replace(strength=strength).solve(method="cvxpy").weights
        assert ess == pytest.approx(w.sum() ** 2 / (w @ w))
        assert mismatch == pytest.approx((0.5 - w[3] / 4) / np.sqrt(7 / 32))
    assert_allclose(answer.get_xydata(), [[3, 0]], atol=1e-9)


def test_of_many_levels_the_worst_are_shown_and_the_rest_counted():
    shares = np.ones(500)
    shares[[7, 300, 499]] = 9
    train = pd.DataFrame({"zip": np.arange(1000) // 2, "g": ["a", "b"] * 500})
    target = {"zip": dict(enumerate(shares / 524)), "g": {"a": 0.5, "b": 0.5}}
    ax = cm.match(train, target, on=[cm.Levels("zip"), "g"], strength=1).plot(most=5)
    assert words(ax.get_yticklabels()) == ["zip: 7", "zip: 300", "zip: 499", "g: a", "g: b"]
    assert "497 more levels" in ax.get_xlabel()


def test_convergence_shows_solutions_and_failures():
    problem = cm.Matching(*cm.datasets.weather_split(), on=["temp", "humid"], strength=3)
    with pytest.raises(cm.ConvergenceError) as failure:
        problem.solve(method="jacobi", max_iter=3)
    ax = problem.solve().plot("convergence", others={"_$x$": failure.value})
    assert words(ax.get_legend().get_texts()) == ["newton", "_$x$"]
    assert ax.lines[0].get_ydata()[-1] < 1e-6 < ax.lines[1].get_ydata()[-1]
    assert_legible(ax)


@pytest.mark.parametrize(
    ("objective", "bound", "violation", "expected"),
    [
        ([5, 3, 2], [1, 2.5, 2], [0, 1, 0], [4, 1, 1e-16]),
        ([5, 3, 2], [np.nan, np.nan, -np.inf], [0, 0, 0], [3, 1]),
        ([5, 3, 2], [-np.inf, 1, 1], [0, 0, 0], [np.nan, 2, 1]),
        ([1, 1e300, np.inf], [0, 0, 0], [0, 0, np.nan], [1, 1e32, 1e32]),
    ],
)
def test_convergence_is_the_larger_of_gap_and_violation(objective, bound, violation, expected):
    columns = {"objective": objective, "lower_bound": bound, "violation": violation}
    ax = plot_convergence(pd.DataFrame({"iteration": range(3), **columns}))
    assert_allclose(ax.lines[0].get_ydata(), expected)
    assert_legible(ax)


def test_a_dual_distribution_on_points():
    solution = cm.DualDistribution.linear(np.eye(3), [0.7, 0.2, 0.1], 4).solve()
    assert_allclose([b.get_height() for b in solution.plot().patches], [0.7, 0.2, 0.1, *solution.p])
    assert_legible(solution.plot("convergence"))


def test_a_dual_distribution_on_a_grid():
    x = np.random.default_rng(0).normal(size=(200, 2)) * [1, 3]
    problem = cm.DualDistribution.from_samples(x, lambda z: z, 50, bins=3)
    solution = problem.solve(method="large_sample")
    test = np.histogram2d(*x.T, bins=3)[0] / 200
    cells = solution.plot().collections[0].get_array()
    assert_allclose(cells.T, solution.p.reshape(3, 3) - test)
    assert_allclose(solution.plot(columns=(1, 0)).collections[0].get_array(), cells.T)
    heights, edges, _ = solution.plot(columns=1).patches[0].get_data()
    assert_allclose(heights, np.histogram(x[:, 1], edges, density=True)[0])


def test_a_density_and_its_marginals():
    x = np.random.default_rng(0).normal(size=(40, 2)) * [1, 3]
    solution = cm.TargetedDensity(x, cm.touchstones.half_spaces(x, 10, random_state=0)).solve()
    places, heights = solution.plot(columns=1).lines[0].get_data()
    kernels = norm.pdf(places[:, None], x[:, 1], solution.bandwidth[1])
    assert_allclose(heights, kernels @ solution.alpha, atol=1e-12)
    chart = solution.chart()
    grid = list(itertools.product(chart.x, chart.y))
    assert_allclose(chart.z.ravel(), solution.pdf(grid), atol=1e-12)
    assert_legible(solution.plot())


def test_a_binary_density_shows_each_variables_chance():
    x = np.random.default_rng(0).random((60, 3)) < [0.2, 0.5, 0.9]
    functions = cm.touchstones.marginals(x, 4, random_state=0)
    solution = cm.TargetedDensity(x, functions, bandwidth=0.8).solve()
    corners = np.array(list(itertools.product([0, 1], repeat=3)))
    heights = [bar.get_height() for bar in solution.plot().patches]
    assert_allclose(heights, [*x.mean(axis=0), *solution.pdf(corners) @ corners])


def test_a_verdict_and_a_tuning_show_two_standard_errors():
    verdict = cm.Verdict(False, -1.0, 0.75, 10.0, "iwcv")
    ax = verdict.plot()
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], [-2.5, 0.5])
    assert_legible(ax)
    columns = ["strength", "bins", "ess", "gain", "standard_error", "chosen"]
    rows = [(0, None, 9, 0, 0, False), (1, 3, 8, 2, 0.5, True)]
    table = pd.DataFrame(rows, columns=columns).astype({"bins": "Int64"})
    table["kind"] = ["none", "margins"]
    tuning = cm.Tuning(np.ones(9), 1, 3, None, verdict, table, "margins", None)
    ax = tuning.plot()
    assert words(ax.get_yticklabels()) == ["no weighting", "3 bins, strength 1"]
    assert_allclose(ax.collections[0].get_segments()[1][:, 0], [1, 3])
    assert_allclose(ax.lines[-1].get_xydata(), [[2, 1]])
    assert "3 bins, strength 1" in tuning._repr_html_()


@pytest.mark.parametrize("kind", ["balance", "histogram"])
@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("$\\bad{$", ["$x$", "$\\bad{$", "<script>", "_hidden", "a\nb"]),
        ("W" * 90, ["W" * 90, "O" * 90, "Москва " * 20, "n" * 90]),
        ("zip", range(500)),
        ("hour", range(24)),
    ],
    ids=["marks", "long", "many", "crowded"],
)
def test_awkward_labels_are_legible(labelled, name, levels, kind):
    assert_legible(labelled(name, levels).plot(kind))


@pytest.mark.parametrize("kind", ["balance", "histogram", "weights", "path", "convergence"])
def test_given_axes_are_used_and_no_setting_changes(kind):
    matched_already = cm.match([["a"], ["b"]], {0: {"a": 1, "b": 1}})
    _, ax = plt.subplots(layout="constrained")
    settings = dict(mpl.rcParams)
    assert matched_already.plot(kind, ax=ax) is ax
    assert (dict(mpl.rcParams), len(plt.get_fignums())) == (settings, 1)
    assert_legible(ax)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "histogam"}, "Did you mean 'histogram'"),
        ({"term": "g"}, "takes no option 'term'"),
        ({"kind": "histogram", "term": "h"}, "no term 'h'"),
        ({"most": 0}, "at least 1"),
        ({"kind": "path", "strengths": []}, "list of numbers"),
        ({"kind": "convergence", "others": [3]}, "no history"),
        ({"ax": "left"}, "Matplotlib Axes"),
    ],
)
def test_a_bad_request_is_named(small, options, message):
    with pytest.raises(cm.InputError, match=message):
        small.plot(**options)
    assert not plt.get_fignums()


def test_matplotlib_loads_on_first_use():
    code = (
        "import sys, cvxmatch as cm; cm.match([[1], [2]], {0: 1.4})._repr_html_(); "
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
