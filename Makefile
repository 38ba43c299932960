PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PREQUENTIAL := $(BIN)/prequential

.PHONY: demo test lint floors paper-figures bench schema

demo: $(VENV)/.base
	$(PREQUENTIAL) run configs/hill_sine.yaml
	$(PREQUENTIAL) plot
	$(PREQUENTIAL) sweep-tau
	$(PREQUENTIAL) plot

# The workers fill the cores already.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The tests, with each dependency at the oldest version that pyproject.toml allows.
floors:
	$(PYTHON) -m venv --clear $(VENV)-floors
	sed -n '/^dependencies/,/^cluster/p' pyproject.toml | grep -oE '[a-z-]+>=[0-9.]+' | sed 's/>=/==/' > $(VENV)-floors/floors.txt
	$(VENV)-floors/bin/python -m pip install --quiet --constraint $(VENV)-floors/floors.txt --editable '.[test]'
	OMP_NUM_THREADS=1 $(VENV)-floors/bin/pytest -q -n auto

paper-figures: $(VENV)/.base
	@for config in configs/paper/*.yaml; do \
		$(PREQUENTIAL) sweep-tau $$config --out results/paper/$$(basename $$config .yaml) || exit; \
	done
	$(PREQUENTIAL) run configs/lags_example.yaml --out results/paper/lags
	$(PREQUENTIAL) plot results/paper
	$(BIN)/python -m benchmarks.replication results/paper docs/replication.md

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

schema: $(VENV)/.base
	$(BIN)/python -m prequential_cli.commands.schema > configs/schema.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ $(VENV)/.base
