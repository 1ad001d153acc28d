# CVXPY needs OSQP and QDLDL, which have no build for Python 3.15 yet. Nor has CleverCSV.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.package
	$(BIN)/cvxmatch demo

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.package

include benchmarks/bench.mk
include docs/docs.mk
