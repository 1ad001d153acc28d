"""Long passes over rows, in stretches that threads can share. NumPy lets go of the GIL in them."""

from __future__ import annotations

import contextvars
import os
import threading
from collections.abc import Callable

from .arrays import stretches

_STRETCH = 250_000
_MOST_THREADS = 8


def by_stretches[R](function: Callable[[slice], R], length: int, least: int = 0) -> list[R]:
    """A function's results on stretches of at least some length, in order.

    The stretches do not depend on the number of threads, so neither does the rounding of a sum.
    """
    parts = stretches(length, max(_STRETCH, least)) or [slice(0)]
    if len(parts) == 1 or (threads := _threads()) == 1:
        return list(map(function, parts))

    from concurrent.futures import ThreadPoolExecutor

    # The context carries NumPy's error state into each thread.
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(contextvars.copy_context().run, function, part) for part in parts]
    return [job.result() for job in jobs]


def _threads() -> int:
    """As many as OMP_NUM_THREADS allows; one within another pool, such as Dask's."""
    if threading.current_thread() is not threading.main_thread():
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdecimal() else min(os.cpu_count() or 1, _MOST_THREADS)
