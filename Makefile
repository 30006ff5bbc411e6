# Both commands make their own environment in .venv. EXTRAS=dev,scip adds a solver to it.
PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
READY := .venv/ready-$(EXTRAS)

.PHONY: demo test lint

demo: $(READY)
	$(BIN)/jccopt compare small-wine
	$(BIN)/jccopt solve small-wine --config examples/highs.toml

test: $(READY)
	$(BIN)/pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@
