"""Benchmarks against other packages. Run them all with `make bench`."""

from benchmarks.harness import pin_threads

# Libraries size their thread pools when they load, so this comes before any benchmark's imports.
pin_threads()
