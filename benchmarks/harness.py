"""What every benchmark shares: one thread, timing, memory, and Markdown output."""

import argparse
import contextlib
import ctypes
import gc
import inspect
import io
import os
import platform
import re
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "docs" / "benchmarks"
THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

# Runs in a process of its own, because compiled code can hold the interpreter lock throughout.
WATCHER = """
import os, select, sys, psutil
parent = psutil.Process(os.getppid())
start = peak = parent.memory_info().rss
print(flush=True)
while not select.select([sys.stdin], [], [], 0.0002)[0]:
    peak = max(peak, parent.memory_info().rss)
print(peak - start)
"""


def pin_threads() -> None:
    """Limit every library that has not been imported yet to one thread."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    os.environ.pop(
        "PYTHONDONTWRITEBYTECODE", None
    )  # Commands are timed as they run once installed.


def timed(call: Callable[[], object]) -> tuple[object, float]:
    """The result of one call, and the seconds it took."""
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def best_time(call: Callable[[], object], least: int = 3, budget: float = 0.5) -> float:
    """The shortest of at least `least` runs, and of as many more as fit in `budget` seconds."""
    gc.collect()
    times: list[float] = []
    while len(times) < least or sum(times) < budget:
        times.append(timed(call)[1])
    return min(times)


def peak_memory(call: Callable[[], object]) -> float:
    """The most megabytes that a call holds at once, beyond what was held before it.

    This is the larger of two measures. Python's allocation trace is exact for NumPy but blind
    to compiled libraries; the resident size sees those, but is only sampled.
    """
    gc.collect()
    with contextlib.suppress(AttributeError, OSError):
        # Otherwise glibc reuses freed pages, and the resident size does not grow.
        ctypes.CDLL(None).malloc_trim(0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WATCHER], **pipes) as watcher:
        watcher.stdout.readline()
        call()
        resident = int(watcher.communicate()[0])
    tracemalloc.start()
    try:
        call()
        return max(resident, tracemalloc.get_traced_memory()[1]) / 1e6
    finally:
        tracemalloc.stop()


def rswjax(F, targets, **options) -> tuple[object, float]:
    """The weights that rswjax gives, and the seconds that it takes."""
    import numpy as np

    np.savez(given := io.BytesIO(), F=F, targets=targets, **options)
    command = [ROOT / ".venv-rswjax" / "bin" / "python", ROOT / "benchmarks" / "_rswjax.py"]
    run = subprocess.run(command, input=given.getvalue(), stdout=subprocess.PIPE, check=True)
    found = np.load(io.BytesIO(run.stdout))
    return found[:-1], float(found[-1])


def milliseconds(seconds: float) -> str:
    """A time, to about three figures."""
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f} ms"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table, each row as soon as it has been measured."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def machine(packages: Iterable[str]) -> str:
    """A line about the hardware and the installed versions."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"{processor}, one thread, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}."
    )


def main(sections: Mapping[str, Callable[[], None]], packages: Iterable[str]) -> None:
    """Run the sections named on the command line, or all, each headed by its docstring.

    The page's title and method are the docstring of the module that is run.
    """
    parser = argparse.ArgumentParser()
    parser.add_argument("section", nargs="*", help=f"any of {', '.join(sections)} (default: all)")
    parser.add_argument("--write", action="store_true", help="replace this benchmark's page")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.section if name not in sections]:
        parser.error(f"no section {unknown[0]!r}; choose from {', '.join(sections)}")
    if arguments.write and arguments.section:
        parser.error("--write needs every section")
    module, page = sys.modules["__main__"], io.StringIO()
    name = Path(module.__file__).stem
    with contextlib.redirect_stdout(page if arguments.write else sys.stdout):
        print(f"# {module.__doc__}\nFrom `python -m benchmarks.{name}`. {machine(packages)}")
        for section in arguments.section or sections:
            print(f"\n## {inspect.getdoc(sections[section])}\n")
            sections[section]()
    if arguments.write:
        (PAGES / f"{name}.md").write_text(page.getvalue(), encoding="utf-8")
        print(page.getvalue())
