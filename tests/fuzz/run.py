"""Judge the package on random matching problems.

python -m tests.fuzz.run [count] [first seed] [--jobs N]
python -m tests.fuzz.run --show SEED
"""

import argparse
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.fuzz.case import draw
from tests.fuzz.judging import FAULTS, RIGHT, UNDECIDED, judge

MOST_UNDECIDED = 0.002
MOST_SEEDS_SHOWN = 40


def outcome(seed):
    """The kind of verdict, the method that was asked for, and whether the problem is feasible."""
    case = draw(seed)
    return judge(case).kind, case.solve_options["method"], not case.contradiction


def report(seeds, outcomes):
    """Print a tally, and return whether it is good enough."""
    by_kind, asked, undecided = defaultdict(list), Counter(), Counter()
    for seed, (kind, method, feasible) in zip(seeds, outcomes, strict=True):
        by_kind[kind].append(seed)
        asked[method] += feasible
        undecided[method] += kind in UNDECIDED
    for kind in dict.fromkeys([*RIGHT, *FAULTS, *UNDECIDED, *by_kind]):
        shown = [] if kind in RIGHT else by_kind[kind][:MOST_SEEDS_SHOWN]
        print(f"{kind:<26}{len(by_kind[kind]):>6} ", *shown)
    share = undecided.total() / max(asked.total(), 1)
    print(f"\nUndecided or refused: {share:.2%} of {asked.total()} feasible problems")
    for method, count in asked.most_common():
        print(f"  {method:<8}{undecided[method]:>5} of {count}")
    return share < MOST_UNDECIDED and not any(by_kind[kind] for kind in FAULTS)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, nargs="?", default=1000)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--show", type=int, metavar="SEED", help="describe and judge one problem")
    options = parser.parse_args(arguments)
    if options.show is not None:
        print(case := draw(options.show), flush=True)
        verdict = judge(case)
        print(f"\n{verdict.kind}\n{verdict.detail}".rstrip())
        return int(verdict.kind in FAULTS)
    seeds = range(options.first, options.first + options.count)
    if options.jobs == 1:
        return int(not report(seeds, map(outcome, seeds)))
    with ProcessPoolExecutor(options.jobs) as pool:
        return int(not report(seeds, pool.map(outcome, seeds, chunksize=10)))


if __name__ == "__main__":
    sys.exit(main())
