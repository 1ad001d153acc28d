"""Progress on long work: shown on a terminal once the wait is noticeable, and never in a pipe."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_PATIENCE = 1.0
_showing = threading.Lock()


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps. Only the outermost work is shown."""
    if not (sys.stderr and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, timer = bar.add_task(description, total=total), threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda: bar.advance(task)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        _showing.release()


def track[T](steps: Iterable[T], description: str, total: int) -> list[T]:
    """Gather the steps, showing progress."""
    done = []
    with working(description, total) as advance:
        for step in steps:
            done.append(step)
            advance()
    return done
