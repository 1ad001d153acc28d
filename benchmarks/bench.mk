# rswjax needs Python 3.11 or earlier.
RSWJAX_PYTHON ?= PYENV_VERSION=3.11 python3.11
BENCHMARKS ?= $(filter-out _% harness,$(basename $(notdir $(wildcard benchmarks/*.py))))

.PHONY: bench

bench: .venv-bench/.peers .venv-rswjax/.peer
	for name in $(BENCHMARKS); do .venv-bench/bin/python -m benchmarks.$$name --write || exit 1; done

.venv-bench/.peers: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -q -e . -r benchmarks/requirements.txt
	touch $@

.venv-rswjax/.peer:
	$(RSWJAX_PYTHON) -m venv .venv-rswjax
	.venv-rswjax/bin/python -m pip install -q rswjax==1.2.0
	touch $@
