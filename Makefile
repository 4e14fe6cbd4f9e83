# BIN=dir uses the programs in an environment that already exists, such as conda's.
PYTHON ?= python3
BIN ?= .venv/bin
READY := $(if $(filter .venv/bin,$(BIN)),.venv/ready)
NBVAL := --nbval-current-env --nbval-cell-timeout=600 --nbval-sanitize-with tests/nbval.cfg
NATIVE = git ls-files '*.cpp' '*.h' '*.cu' '*.cuh'

.PHONY: lab test test-browser test-gpu lint notebooks site bench

lab: $(READY)
	$(BIN)/ladder init my-course
	$(BIN)/ladder lab my-course

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder --nbval $(NBVAL)

test-browser: $(READY)
	$(BIN)/python -m pytest -m browser tests/interface

# Uses the Python on PATH, which has the CUDA build of torch.
test-gpu:
	$(PYTHON) -m pytest -m gpu tests/gpu
	if $(PYTHON) -c "import nbval" 2>/dev/null; then PYTHONPATH="$(CURDIR)" \
	  $(PYTHON) -m pytest -m "gpu or not gpu" --nbval-lax $(NBVAL) notebooks/05* notebooks/08* notebooks/10*; fi
	$(PYTHON) -m ladder bench gpu --markdown docs/benchmarks.md

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(NATIVE) | xargs $(BIN)/clang-format --dry-run --Werror

notebooks: $(READY)
	$(BIN)/python tools/refresh_notebooks.py notebooks/*.ipynb
	$(BIN)/python tools/refresh_readme.py

site: $(READY)
	$(BIN)/python tools/build_site.py site

bench: $(READY)
	$(BIN)/ladder bench --markdown docs/benchmarks.md

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
