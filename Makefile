# Every target first makes the environment in .venv. EXTRAS=dev,scip adds a solver to it.
PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
READY := .venv/ready-$(EXTRAS)

.PHONY: demo test lint docs

demo: $(READY)
	$(BIN)/jccopt compare examples/cleveland.csv --target disease --sample 120
	$(BIN)/jccopt compare examples/cleveland.csv --target disease --time-limit 30

test: $(READY)
	$(BIN)/pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A broken link or a malformed docstring fails the build.
docs: .venv/ready-docs
	$(BIN)/mkdocs build --strict
	@echo "Open site/index.html"

.venv/ready-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
