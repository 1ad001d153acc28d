"""Cutting a set of requirements that cannot all hold down to a few."""

from collections.abc import Callable, Sequence

from .control import Control

# The search ends after this many seconds, with the smallest conflict that it has proved by then.
BUDGET = 4.0


def smallest_conflict[Item, Proof](
    ranked: Sequence[Item],
    proof: Proof,
    disprove: Callable[[Sequence[Item], Control], Proof | None],
    control: Control,
) -> tuple[Sequence[Item], Proof]:
    """Some of the requirements, with a proof that they alone cannot hold.

    The first 1, 2, 4, … are tried alone, and then each of those that are left is dropped in turn.

    Args:
        ranked: The requirements, with those that the proof leans on most first.
        proof: The proof for all of them.
        disprove: A proof for some of them, if it finds one in time.
    """
    search, kept, count = control.inner(BUDGET), ranked, 1
    while count < len(kept) - 1 and not search.out_of_time:
        if (found := disprove(kept[:count], search)) is not None:
            kept, proof = kept[:count], found
        count *= 2
    for place in reversed(range(len(kept))):
        if search.out_of_time:
            break
        fewer = [*kept[:place], *kept[place + 1 :]]
        if (found := disprove(fewer, search)) is not None:
            kept, proof = fewer, found
    return kept, proof
