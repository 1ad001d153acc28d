"""Requirements that make a problem infeasible by a clear margin."""

import numpy as np

from tests.fuzz import declarations
from tests.fuzz.functions import HIGHEST, LOWEST, NORM2, SQUARES
from tests.fuzz.sample import Numbers, magnitude, pick
from tests.fuzz.terms import add_term, mean_term


def contradict(rng, case):
    ways = [_twins, _opposed, _out_of_reach, _too_even]
    way = pick(rng, ways, [1, 3, 3 * case.is_bounded, 0.5 * case.has_total])
    way(rng, case, magnitude(rng, -2, 0))
    case.contradiction = way.__name__.replace("_", " ").strip()


def _add_mean(rng, case, name, numbers, target):
    case.sample.numbers[name] = numbers
    add_term(rng, case, mean_term(name, numbers, "hard"), np.array([target]))


def _twins(rng, case, margin):
    """One column in two units, with two means. A power of two leaves no rounding to exploit."""
    numbers = case.sample.numbers["z"]
    twin = Numbers.of(numbers.shown * 2.0 ** rng.integers(-20, 20), case.model.masses)
    reached = numbers.natural @ case.model.planted
    _add_mean(rng, case, "u", numbers, reached)
    _add_mean(rng, case, "v", twin, reached + margin)


def _opposed(rng, case, margin):
    """A quantity that must be both near its planted value and well above it."""
    on_rows = rng.random() < 0.25
    case.on_rows |= on_rows
    quantity = (declarations.draw_sum if on_rows else declarations.draw_statistic)(rng, case)
    reached = quantity.matrix @ case.model.planted
    atom = pick(rng, [HIGHEST, NORM2, SQUARES])
    declarations.add_limit(case, quantity, atom, reached, margin**atom.degree)
    declarations.add_limit(case, quantity, LOWEST, reached, -2 * margin)


def _out_of_reach(rng, case, margin):
    """A mean above the greatest that the bounds and the total allow."""
    model, numbers = case.model, case.sample.numbers["z"]
    values, masses = numbers.natural[case.sample.kept], model.masses[case.sample.kept]

    def bound(pivot):
        """The linear program's dual value, when the total's multiplier is the pivot."""
        gains = masses * (values - pivot)
        ratios = np.select([gains > 0, gains < 0], [model.upper, model.lower])
        return pivot + gains @ ratios

    reach = min(map(bound, values if case.has_total else [0.0]))
    _add_mean(rng, case, "u", numbers, reach + margin * max(abs(reach), 1))


def _too_even(rng, case, margin):
    """An effective sample size above the number of rows."""
    case.on_rows = True
    declarations.add_min_ess(case, len(case.sample.base) * (1 + 2 * margin))
