"""Verdicts on what the package makes of a problem."""

import traceback
import warnings
from dataclasses import dataclass, replace

import numpy as np

import cvxmatch as cm
from tests.fuzz.model import TOLERANCE, Limit
from tests.fuzz.witness import find_witness

FAULTS = ("wrong answer", "false certificate", "false proof", "raw exception")
UNDECIDED = ("undecided", "refused")
RIGHT = ("proved", "checked", "infeasible")

# Spoiled weights miss by this many times what is tolerated in an answer.
CLEARLY = 30


@dataclass(frozen=True)
class Verdict:
    """One of the kinds above, or a lesser complaint about `cm.verify` or an infeasible problem."""

    kind: str
    detail: str = ""


def judge(case):
    """Solve a case with the package, and judge what comes back."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        verdict = _solve(case)
    if caught and verdict.kind not in FAULTS:
        first = caught[0]
        return Verdict("raw exception", f"{first.filename}:{first.lineno}: {first.message!r}")
    return verdict


def _solve(case):
    try:
        problem = case.problem()
        solution = problem.solve(**case.solve_options)
    except cm.InfeasibleError as error:
        return Verdict("infeasible" if case.contradiction else "false proof", str(error))
    except (cm.ConvergenceError, cm.InputError) as error:
        kind = "refused" if isinstance(error, cm.InputError) else "undecided"
        return Verdict(f"{kind}, infeasible" if case.contradiction else kind, str(error))
    except Exception:
        return Verdict("raw exception", traceback.format_exc())
    if case.contradiction:
        miss, name = case.model.worst_miss(solution.weights / case.total)
        return Verdict("wrong answer", f"There is none. This misses {name} by {miss:.2e}.")
    witness = find_witness(case.model)
    return (
        fault_in_answer(case, solution, witness)
        or fault_in_verify(case, problem, solution.weights, witness)
        or Verdict("proved" if getattr(solution.certificate, "proved", True) else "checked")
    )


def fault_in_answer(case, solution, witness):
    """A verdict against a solution's weights, objective or certificate; or None."""
    model, portions = case.model, solution.weights / case.total
    miss, name = model.worst_miss(portions)
    if not miss <= TOLERANCE:
        return Verdict("wrong answer", f"It misses {name} by {miss:.2e}.")
    objective, leeway = model.objective(portions), model.leeway(portions)
    if not abs(solution.objective - objective) <= leeway < np.inf:
        return Verdict("wrong answer", f"Its objective is {objective}, not {solution.objective}.")
    if objective > witness.ceiling:
        best = model.objective(witness.portions)
        return Verdict("wrong answer", f"Its objective is {objective}, and a witness has {best}.")
    if not solution.certificate.ok:
        return Verdict("wrong answer", f"It is not certified: {solution.certificate}")
    return _fault_in_bound(case, solution.certificate, witness)


def fault_in_verify(case, problem, weights, witness):
    """A verdict against `cm.verify`, from spoiled weights and from the right ones; or None."""
    spoiled, how = spoil(case, witness)
    try:
        if spoiled is not None:
            certificate = cm.verify(problem, spoiled * case.total)
            if certificate.ok or (certificate.feasible and how.startswith("miss")):
                return Verdict("false certificate", f"Of weights that {how}: {certificate}")
            if fault := _fault_in_bound(case, certificate, witness):
                return fault
        certificate = cm.verify(problem, weights)
    except cm.InfeasibleError as error:
        return Verdict("false proof", f"From verify: {error}")
    except cm.CvxmatchError as error:
        return Verdict("verify gave up", repr(error))
    except Exception:
        return Verdict("raw exception", traceback.format_exc())
    refusal = None if certificate.ok else Verdict("verify refused the answer", repr(certificate))
    return _fault_in_bound(case, certificate, witness) or refusal


def _fault_in_bound(case, certificate, witness):
    if certificate.lower_bound <= witness.ceiling:
        return None
    best = case.model.objective(witness.portions)
    return Verdict("false certificate", f"A bound of {certificate.lower_bound}; a witness, {best}.")


def spoil(case, witness):
    """Portions that are clearly infeasible or clearly worse, or None; and what is wrong."""
    model, best, rng = case.model, witness.portions, np.random.default_rng(case.seed)
    if rng.random() < 0.5:
        lowest = model.objective(best)
        for pull in (0.003, 0.03, 0.3, 1):
            worse = best + pull * (model.planted - best)
            excess = model.objective(worse) - lowest
            if excess > CLEARLY * (witness.ceiling - lowest):
                return worse, f"are worse by {excess:.2e}"

    # The optimum without one inequality is the hardest to tell from the right answer.
    candidates = [best * rng.lognormal(0, size, len(best)) for size in (0.003, 0.1)]
    if limits := model.every(Limit):
        dropped = limits[rng.integers(len(limits))]
        relaxed = replace(model, parts=[part for part in model.parts if part is not dropped])
        candidates.insert(0, find_witness(relaxed).portions)
    for candidate in candidates:
        miss, name = model.worst_miss(candidate)
        if miss > CLEARLY * TOLERANCE:
            return candidate, f"miss {name} by {miss:.2e}"
    return None, ""
