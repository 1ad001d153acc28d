"""A slice of the fuzzer. Look into a seed with `python -m tests.fuzz.run --show SEED`."""

import pytest

from tests.fuzz.case import draw
from tests.fuzz.judging import FAULTS, RIGHT, judge


@pytest.mark.parametrize("first", [0, 100])
def test_random_problems_are_decided_and_rightly(first):
    verdicts = {seed: judge(draw(seed)) for seed in range(first, first + 100)}
    assert not {seed: verdict for seed, verdict in verdicts.items() if verdict.kind in FAULTS}
    unsettled = {seed: verdict for seed, verdict in verdicts.items() if verdict.kind not in RIGHT}
    assert len(unsettled) <= 1, unsettled
