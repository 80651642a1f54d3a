PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
DELTA := .venv-delta
PROJECT := --reinstall-package injectlab --editable ".[dask,delta,iceberg,pandas,postgres,s3,stats]"
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start hundreds of Python processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab test test-lowest test-install test-nfs lint generate bench screenshots

lab: .venv/.lab  ## Open the quickstart in JupyterLab, on a realm inside this folder.
	INJECTLAB_REALM="$(CURDIR)/.realm" $(BIN)/jupyter lab --allow-root notebooks/quickstart.ipynb $(ARGS)

test: .venv/.test $(DELTA)/.client
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

# The test tools have no bounds. They are installed second, and may not move what is there.
test-lowest: $(DELTA)/.client | $(BIN)/uv  ## Run the tests on the oldest dependencies that pyproject.toml allows.
	$(BIN)/uv venv --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --python $(LOWEST) --resolution lowest-direct $(PROJECT)
	$(BIN)/uv pip freeze --python $(LOWEST) --exclude-editable > $(LOWEST)/constraints.txt
	$(BIN)/uv pip install --python $(LOWEST) --group test --constraints $(LOWEST)/constraints.txt
	PATH="$(CURDIR)/$(LOWEST)/bin:$$PATH" $(LOWEST)/bin/pytest -n auto --dist loadfile $(ARGS)

test-install: .venv/.test  ## Install from a wheel and from git, outside this folder. Takes minutes.
	$(BIN)/pytest -m install tests/server/test_install.py $(ARGS)

# NFS is two mounts of one export. NFS_RUNNER, if given, is a command that provides them and runs
# its arguments. CONTRIBUTING.md shows how to set them up.
test-nfs: .venv/.test  ## Run the shared-lab, race and kill tests on NFS: NFS="/mnt/a /mnt/b"
	$(if $(word 2,$(NFS)),,$(error Name two mounts of one export: make test-nfs NFS="/mnt/a /mnt/b"))
	$(NFS_RUNNER) $(BIN)/python -m tools.test_nfs $(NFS) $(ARGS)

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
	$(BIN)/uv pip install --python $(BIN)/python $(PROJECT)
	$(BIN)/python -m compileall -q injectlab
	touch $@

# The stock Delta Sharing client holds pandas and PyArrow back, so it has its own environment.
$(DELTA)/.client: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --allow-existing --python $(BIN)/python $(DELTA)
	$(BIN)/uv pip install --python $(DELTA) --group delta-client
	touch $@

# One marker for each dependency group of pyproject.toml.
.venv/.%: .venv/.project
	$(BIN)/uv pip install --python $(BIN)/python --group $*
	touch $@
