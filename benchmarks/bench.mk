# rimpy needs Python 3.12 or later, and its 3.12 wheel uses instructions that some CPUs lack.
BENCH_PYTHON ?= PYENV_VERSION=3.13 python3.13
BENCHMARKS ?= $(filter-out __init__ harness,$(basename $(notdir $(wildcard benchmarks/*.py))))

.PHONY: bench

bench: .venv-bench/.peers
	for name in $(BENCHMARKS); do .venv-bench/bin/python -m benchmarks.$$name --write || exit 1; done

.venv-bench/.peers: pyproject.toml benchmarks/requirements.txt
	$(BENCH_PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -q -e . -r benchmarks/requirements.txt
	touch $@
