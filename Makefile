# Every target sets up its own environment in .venv; only Python 3.15+ is needed.
PYTHON ?= python3
VENV ?= .venv
# `make docs` also needs Quarto. From conda: make docs QUARTO="micromamba run -n ENV quarto"
QUARTO ?= quarto
BIN := $(abspath $(VENV))/bin
METADATA := settings.ini setup.py pyproject.toml
# The checks run side by side, one per core, so each gets one BLAS thread.
SERIAL := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# Cells marked `public_data` run only where GSNB_DATA holds that data, so no check downloads it.
NBDEV_TEST := $(SERIAL) $(BIN)/nbdev-test $(if $(GSNB_DATA),--flags public_data)

.PHONY: bench docs demo test lint lab export notebooks

demo: $(VENV)/.run
	$(BIN)/gsnb evaluate --dataset wheat599

# The lessons, whose names begin with a digit, run under pytest, together with their solutions.
test: lint
	$(NBDEV_TEST) --skip-file-re '^[_.0-9]'
	$(SERIAL) $(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: $(VENV)/.dev
	$(BIN)/jupyter lab --allow-root nbs

export: $(VENV)/.dev
	$(BIN)/ruff format nbs
	$(BIN)/nbdev-export

notebooks: export
	$(NBDEV_TEST) --save
	$(BIN)/nbdev-clean

bench: $(VENV)/.dev $(VENV)-peers/.ready
	PEERS=$(abspath $(VENV))-peers/bin $(BIN)/python benchmarks/run.py $(ONLY)

$(VENV)-peers/.ready:
	$(PYTHON) -m venv $(VENV)-peers
	$(VENV)-peers/bin/python -m pip install --quiet janusx==1.0.27 genoselect==0.3.1
	touch $@

docs: $(VENV)/.dev
	$(BIN)/python docs/site/build.py $(QUARTO)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: $(METADATA) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(METADATA) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.run
