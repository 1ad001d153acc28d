"""Problems that tempt a solver to certify what is false, or to give up on what is easy."""

import contextlib

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import cvxmatch as cm
from tests.fuzz.functions import logit
from tests.matching.oracles import Case, assert_optimal

METHODS = ["reduced", "cvxpy"]


def normal(rows=200, seed=0):
    """A column whose mean is exactly 0 and whose standard deviation is exactly 1."""
    z = np.random.default_rng(seed).standard_normal(rows)
    return (z - z.mean()) / z.std()


def unmatched(columns, **options):
    """A problem whose only term is met by any weights, so that declarations decide it."""
    return cm.Matching(pd.DataFrame(columns).assign(all="a"), {"all": {"a": 1}}, **options)


def tilted(z, mean):
    """The weights of least entropy distance under which z has a mean."""
    slope = optimize.brentq(lambda t: special.softmax(t * z) @ z - mean, -50, 50, xtol=1e-14)
    return len(z) * special.softmax(slope * z)


def least(objective, constraints):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve("CLARABEL")
    assert problem.status == cp.OPTIMAL
    return problem.value


def soft_raking(case):
    """The optimum of a soft entropy problem, by Newton's method on its dual."""
    F, target, softness = case.system
    F, masses = F.toarray(), case.base / case.base.sum()
    root = optimize.root(
        lambda mu: F @ (masses * np.exp(mu @ F)) + softness * mu - target,
        np.zeros(len(target)),
        jac=lambda mu: (F * masses * np.exp(mu @ F)) @ F.T + np.diag(softness),
        method="lm",
        tol=1e-14,
    )
    assert abs(root.fun).max() < 1e-10
    return case.base * np.exp(root.x @ F)


@pytest.mark.parametrize("seed", range(9))
def test_a_cap_that_does_not_bind_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    train = pd.DataFrame({name: rng.permutation(100) % 12 for name in "ab"})
    margins = {name: dict.fromkeys(range(12), 1 / 12) for name in "ab"}
    base = 10 ** rng.uniform(-3, 3, 100)
    case = Case(train, margins, "entropy", base_weights=base, strength=10)
    best = soft_raking(case)
    p = case.problem()
    capped = p.subject_to(p.weights <= 2 * best.max())
    solution = capped.solve()
    assert solution.objective == pytest.approx(case.objective(best), rel=2e-6)
    assert solution.certificate.lower_bound <= case.objective(best) * (1 + 1e-8)
    assert cm.verify(capped, best).ok


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-12, 1e-9, 1e-5, 1, 1e9])
@pytest.mark.parametrize(("atom", "degree"), [(cp.square, 2), (cp.abs, 1)], ids=["square", "abs"])
def test_a_constraint_holds_in_any_units(atom, degree, unit, method):
    z = normal()
    p = unmatched({"x": unit * z}, bounds=None)
    p = p.subject_to(atom(p.mean("x") + 0.6 * unit) <= (0.1 * unit) ** degree)
    np.testing.assert_allclose(p.solve(method).weights, 1 - 0.5 * z, atol=1e-4)
    assert not cm.verify(p, np.ones(len(z))).feasible


@pytest.mark.parametrize("unit", [1e-12, 1e-8, 1, 1e8])
@pytest.mark.parametrize("on_rows", [True, False])
def test_opposed_constraints_are_infeasible_in_any_units(unit, on_rows):
    p = unmatched({"x": unit * np.random.default_rng(3).standard_normal(500)})
    p = p.subject_to(p.mean("x") <= -0.5 * unit, p.mean("x") >= 0.5 * unit)
    with pytest.raises(cm.InfeasibleError):
        (p.subject_to(p.min_ess(50)) if on_rows else p).solve()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("offset", [1.7e9, -1.7e9])
def test_an_offset_does_not_hide_a_miss(offset, method):
    z = normal()
    p = unmatched({"t": offset + 600 * z}, bounds=None)
    p = p.subject_to(p.mean("t") <= offset - 300)
    assert not cm.verify(p, np.ones(len(z))).feasible
    assert cm.verify(p, 1 - 0.5 * z).ok
    np.testing.assert_allclose(p.solve(method).weights, 1 - 0.5 * z, atol=1e-4)


@pytest.mark.parametrize("distance", [None, "quadratic"])
def test_a_small_sum_of_squares_is_judged_against_its_own_limit(distance):
    columns = {f"x{j}": normal(seed=j) for j in range(20)}
    p = unmatched(columns, distance=distance)
    gap = cp.hstack([p.mean(name) - np.sqrt(9e-7 / 20) for name in columns])
    p = p.subject_to(cp.sum_squares(gap) <= 1e-8)
    assert not cm.verify(p, np.ones(200)).feasible


@pytest.mark.parametrize(
    "constraint",
    [lambda m: cp.inv_pos(m) <= 2, lambda m: cp.power(m, -3) <= 8, lambda m: cp.sqrt(m) >= 0.5],
    ids=["inv_pos", "power", "sqrt"],
)
def test_weights_outside_an_atoms_domain_are_not_feasible(constraint):
    p = unmatched({"x": normal() - 0.5})
    assert not cm.verify(p.subject_to(constraint(p.mean("x"))), np.ones(200)).feasible


@pytest.mark.parametrize("method", METHODS)
def test_the_answer_lies_inside_an_atoms_domain(method):
    z = normal()
    p = unmatched({"x": z - 0.5}, bounds=None)
    solution = p.subject_to(cp.inv_pos(p.mean("x")) <= 2).solve(method)
    np.testing.assert_allclose(solution.weights, 1 + z, atol=1e-4)


@pytest.mark.parametrize("distance", ["entropy", "quadratic"])
def test_one_huge_value_does_not_excuse_a_missed_mean(distance):
    x = np.r_[50 + 10 * normal(2000), 999_999_999_999]
    try:
        weights = cm.match(pd.DataFrame({"x": x}), {"x": 55}, distance=distance).weights
    except cm.CvxmatchError as error:
        refusal = error
    else:
        assert np.average(x, weights=weights) == pytest.approx(55, abs=1e-3)
        return
    assert not isinstance(refusal, cm.InfeasibleError)
    assert any(spelling in str(refusal).replace(",", "") for spelling in ["9" * 12, "1e+12"])


class Clipped(cm.Distance):
    """Entropy, but with a `ratio` that is wrong for large scores."""

    domain = (0, np.inf)

    def cvxpy(self, ratios):
        return 1 - ratios - cp.entr(ratios)

    def value(self, ratios):
        return special.kl_div(ratios, 1)

    def ratio(self, scores):
        return np.exp(np.minimum(scores, 3.1))

    def slope(self, ratios):
        return ratios


def test_a_distance_with_a_wrong_inverse_gives_no_false_bound():
    z = normal(2000)
    optimum = special.kl_div(tilted(z, 1.5), 1).mean()
    try:
        solution = cm.match(pd.DataFrame({"z": z}), {"z": 1.5}, distance=Clipped())
    except (cm.InputError, cm.ConvergenceError) as error:
        refusal = str(error)
    else:
        assert solution.objective == pytest.approx(optimum, rel=1e-5)
        assert solution.certificate.lower_bound <= optimum + 1e-8
        return
    assert "distance" in refusal


@pytest.mark.parametrize("solver", ["OSQP", "CLARABEL", "SCS"])
@pytest.mark.parametrize("total", [200, 1e-6, 1e9])
def test_every_solver_is_judged_alike(solver, total):
    z, ratios = normal(), cp.Variable(200)
    constraints = [cp.mean(ratios) == 1, z @ ratios == 100, ratios >= 0, ratios <= 1.8]
    optimum = least(cp.sum_squares(ratios - 1) / 400, constraints)
    p = cm.Matching(pd.DataFrame({"z": z}), {"z": 0.5}, total=total)
    p = p.subject_to(p.weights <= 1.8 * total / 200)
    solution = p.solve(solver=solver)
    assert solution.objective == pytest.approx(optimum, rel=1e-5)
    assert solution.certificate.lower_bound <= optimum * (1 + 1e-7)
    assert cm.verify(p, solution.weights).ok


def test_a_solvers_word_that_it_has_finished_is_not_a_proof():
    z = normal()
    p = cm.Matching(pd.DataFrame({"z": z}), {"z": 0.5})
    p = p.subject_to(p.weights <= 1.8)
    optimum = p.solve().objective
    with contextlib.suppress(cm.ConvergenceError):
        careless = p.solve(solver="OSQP", solver_options={"eps_abs": 0.1, "eps_rel": 0.1})
        assert careless.objective == pytest.approx(optimum, rel=1e-5)
        assert careless.certificate.lower_bound <= optimum * (1 + 1e-5)


def squared_errors(scale):
    return scale * 10 * normal(1000) ** 2


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6, 1e12])
def test_the_worst_loss_at_an_effective_size_scales_with_the_loss(scale):
    loss = squared_errors(scale)
    p = unmatched({"loss": loss}, distance=None)
    solution = p.subject_to(p.min_ess(750)).penalize(-p.mean(loss)).solve()
    # By Cauchy and Schwarz, since the weights that attain this are all positive.
    worst = loss.mean() + loss.std() * np.sqrt(1 / 0.75 - 1)
    assert solution.objective / worst == pytest.approx(-1, rel=1e-5)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6, 1e12])
def test_the_worst_loss_within_bounds_is_the_mean_of_the_top_tenth(scale):
    loss = squared_errors(scale)
    top = loss >= np.sort(loss)[-100]
    p = unmatched({"loss": loss}, distance=None, bounds=(0, 10))
    p = p.penalize(-p.mean(loss))
    assert p.solve().objective / loss[top].mean() == pytest.approx(-1, rel=1e-5)
    assert cm.verify(p, 10.0 * top).ok
    assert not cm.verify(p, np.ones(1000)).ok


@pytest.mark.parametrize("seed", range(12))
def test_a_feasible_logit_problem_with_uneven_base_weights_is_not_called_infeasible(seed):
    rng = np.random.default_rng(seed)
    base = rng.permutation(np.geomspace(1e-5, 3e5, 8))
    train = pd.DataFrame({"g": np.arange(8) % 3, "x": rng.normal(size=8), "y": rng.normal(size=8)})
    ratios = rng.uniform(0.97, 1.05, 8)
    planted = base * ratios / np.average(ratios, weights=base)
    margins = {"g": dict(enumerate(np.bincount(train["g"], planted) / planted.sum()))}
    margins |= {name: np.average(train[name], weights=planted) for name in "xy"}
    p = cm.Matching(train, margins, distance="logit", bounds=(0.9, 1.2), base_weights=base)
    with contextlib.suppress(cm.ConvergenceError):
        weights = p.solve("cvxpy").weights
        np.testing.assert_allclose(
            np.bincount(train["g"], weights), np.bincount(train["g"], planted), rtol=1e-5
        )


def test_kernel_mean_matching_needs_no_scaling_by_hand():
    rows = 600
    z, target = normal(rows), 0.5 + 0.8 * normal(rows, seed=1)
    kernel = np.exp(-(np.subtract.outer(z, z) ** 2)) + 1e-3 * np.eye(rows)
    pull = np.exp(-(np.subtract.outer(z, target) ** 2)).sum(axis=1)

    def discrepancy(weights):
        return cp.quad_form(weights, cp.psd_wrap(kernel)) / 2 - pull @ weights

    w = cp.Variable(rows)
    optimum = least(discrepancy(w), [w >= 0, cp.sum(w) == rows])
    p = unmatched({"z": z}, distance=None)
    assert p.penalize(discrepancy(p.weights)).solve().objective == pytest.approx(optimum, rel=2e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_a_constraint_on_a_near_copy_of_a_matched_column(seed, method):
    z, noise = np.random.default_rng(seed).standard_normal((2, 300))
    train = pd.DataFrame({"z": z, "b": z + 1e-5 * noise})
    w = cp.Variable(300)
    constraints = [w >= 0, w <= 3, cp.mean(w) == 1, z @ w / 300 == 0.8, noise @ w / 300 <= -0.3]
    # This is infinite for one seed, which is infeasible, though by less than the tolerance.
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / 600), constraints).solve("CLARABEL")
    p = cm.Matching(train, {"z": 0.8}, bounds=(0, 3))
    try:
        solution = p.subject_to(p.mean("b") <= 0.8 - 3e-6).solve(method)
    except cm.InfeasibleError:
        assert optimum == np.inf
        return
    assert solution.weights @ z / 300 == pytest.approx(0.8, abs=2e-6)
    assert solution.weights @ train["b"] / 300 <= 0.8 - 1e-6
    # A miss within the tolerance lowers the objective by much, so there is only this side.
    assert solution.objective <= optimum * (1 + 1e-5)


def test_logit_with_a_ball_round_the_shares_is_always_solved():
    distance = logit(0.3, 3)
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rows, levels = rng.integers(30, 200), rng.integers(3, 9)
        train = pd.DataFrame({"g": rng.permutation(rows) % levels, "h": rng.permutation(rows) % 3})
        planted = np.exp(rng.uniform(-0.5, 0.5, levels))[train["g"]]
        planted /= planted.mean()
        shares, margin = (np.bincount(train[name], planted) / rows for name in "gh")
        radius = 10 ** rng.uniform(-3, -1)
        p = cm.Matching(train, {"h": dict(enumerate(margin))}, distance="logit", bounds=(0.3, 3))
        solution = p.subject_to(cp.norm2(p.share("g") - shares) <= radius).solve()
        reached = np.bincount(train["g"], solution.weights) / rows
        assert np.linalg.norm(reached - shares) <= radius + 1e-6, seed
        assert solution.objective <= distance.numpy(planted).mean(), seed


def test_slow_progress_on_thousands_of_levels_is_followed_to_the_end():
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(1, 5001) ** 0.6
    train = pd.DataFrame({name: rng.choice(5000, 100_000, p=odds / odds.sum()) for name in "ab"})
    levels = {name: np.unique(train[name]).tolist() for name in "ab"}
    margins = {name: dict.fromkeys(found, 1 / len(found)) for name, found in levels.items()}
    case = Case(train, margins, "entropy", bounds=(0.2, 5), strength=1000)
    weights = case.problem().solve().weights
    with np.errstate(over="ignore"):  # Rows at the upper bound have huge scores.
        assert_optimal(case, weights, tol=1e-2)


@pytest.mark.parametrize("distance", ["quadratic", "entropy"])
def test_cvxpy_weighs_the_rows_of_a_level_with_a_tiny_share(distance):
    base = np.array([1, 2, 3, 4, 1e-8, 3e-8, 1e-12, 2e-12])
    ratios = np.repeat([1.2, 0.9, 0.7, 1.4], 2)
    ratios /= ratios @ base / base.sum()
    train = pd.DataFrame({"g": list("aabbccdd")})
    shares = pd.Series(base * ratios).groupby(train["g"]).sum() / base.sum()
    options = {"base_weights": base, "bounds": (0.5, 1.6), "distance": distance}
    solution = cm.match(train, {"g": shares.to_dict()}, method="cvxpy", **options)
    np.testing.assert_allclose(solution.weights / base, ratios, rtol=1e-5)


def test_shares_of_bins_can_be_declared_beside_a_target_mean():
    problem = cm.Matching(pd.DataFrame({"z": normal()}), {"z": 0.2})
    above = problem.share(cm.Bins("z", edges=[0]))[1]
    assert problem.subject_to(above <= 0.5).solve().value(above) == pytest.approx(0.5)
