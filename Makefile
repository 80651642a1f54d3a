PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: lab test test-install lint generate bench screenshots

lab: .venv/.lab  ## Open the quickstart in JupyterLab, on a realm inside this folder.
	INJECTLAB_REALM="$(CURDIR)/.realm" $(BIN)/jupyter lab --allow-root notebooks/quickstart.ipynb $(ARGS)

test: .venv/.test
	$(BIN)/pytest -n auto $(ARGS)

test-install: .venv/.test  ## Install from a wheel and from git, outside this folder. Takes minutes.
	$(BIN)/pytest -m install tests/server/test_install.py $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd labextension && npm install --no-audit --no-fund && npm run lint

generate: .venv/.test  ## Write docs/commands.md and the type stubs of the commands.
	$(BIN)/python -m tools.generate

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

screenshots: .venv/.test  ## Take the pictures in docs/images.
	$(BIN)/python -m docs.images.sidebar_screenshots
	$(BIN)/python -m docs.images.metadata_manager_screenshots

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# Installing builds the sidebar and copies it into .venv, so a change to it installs again.
SIDEBAR := $(shell find labextension/src labextension/style labextension/schema -type f)

.venv/.project: pyproject.toml labextension/package.json $(SIDEBAR) | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --reinstall-package injectlab --editable ".[dask,pandas,postgres,s3]"
	$(BIN)/python -m compileall -q injectlab
	touch $@

# One marker for each dependency group of pyproject.toml.
.venv/.%: .venv/.project
	$(BIN)/uv pip install --python $(BIN)/python --group $*
	touch $@
