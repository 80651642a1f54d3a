PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: lab test lint bench

lab: .venv/.lab  ## Open the quickstart in JupyterLab, on a realm inside this folder.
	INJECTLAB_REALM="$(CURDIR)/.realm" $(BIN)/jupyter lab notebooks/quickstart.ipynb $(ARGS)

test: .venv/.test
	$(BIN)/pytest -n auto $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.project: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --editable ".[dask,pandas,postgres,s3]"
	touch $@

# One marker for each dependency group of pyproject.toml.
.venv/.%: .venv/.project
	$(BIN)/uv pip install --python $(BIN)/python --group $*
	touch $@
