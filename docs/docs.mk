.PHONY: docs

# Pages are always read afresh, so no warning is skipped. Only examples that changed are run again.
docs: .venv/.docs
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build -q -E -W -d build/doctrees docs build/docs
	@echo "Open build/docs/index.html"

.venv/.docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[docs]"
	touch $@ .venv/.package
