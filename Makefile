PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint benchmarks-env

demo: .venv/.base
	$(BIN)/python train.py data=file data.train=examples/tickets.csv output_dir=runs/demo/classifier overwrite=true
	$(BIN)/python train.py experiment=starter output_dir=runs/demo/normalizer overwrite=true
	@$(BIN)/python examples/demo.py runs/demo/classifier/model runs/demo/normalizer/model

test: .venv/.dev
	$(BIN)/pytest -q -n 2 -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -q -n 2 -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks-env: .venv/.dev
	$(BIN)/pip install -q -c constraints.txt -e ".[benchmarks]"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	@touch $@ .venv/.base
