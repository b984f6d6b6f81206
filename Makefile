PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
SUPPORTED := -c "import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))"

.PHONY: demo test test-slow test-gpu lint docs benchmarks-env venv

demo: .venv/.base
	$(BIN)/python train.py data=file data.train=examples/tickets.csv output_dir=runs/demo/classifier overwrite=true
	$(BIN)/python train.py experiment=starter output_dir=runs/demo/normalizer overwrite=true
	@$(BIN)/python examples/demo.py runs/demo/classifier/model runs/demo/normalizer/model

test: .venv/.dev
	$(BIN)/pytest -q -n 2 -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -q -n 2 -m slow

test-gpu: .venv/.dev
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('PyTorch finds no CUDA GPU.')"
	$(BIN)/pytest -q -m gpu
	$(BIN)/python benchmarks/gpu.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

benchmarks-env: .venv/.dev
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[benchmarks]"

# An environment whose Python is gone or unsupported is made anew, and all is installed again.
venv:
	@$(BIN)/python $(SUPPORTED) 2>/dev/null || { \
	  $(PYTHON) $(SUPPORTED) || { echo "Altitude needs Python 3.11 to 3.13. Name one: make PYTHON=python3.13" >&2; exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }

.venv/pyvenv.cfg: venv ;

.venv/.base: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	@touch $@ .venv/.base
