PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
RUNNABLE := .venv/.runnable
BENCHMARKS ?= ingest review causes ledger replay plan compare

.PHONY: install demo test compiled lint docs bench bundle check-wheel lock

install: $(INSTALLED)

# Python writes the bytecode of what it imports, which is a small part of what is installed.
demo: $(RUNNABLE)
	PYTHONDONTWRITEBYTECODE= $(BIN)/slurmcap demo --out demo

# A third worker fills the time in which the end-to-end tests wait for their servers.
test: $(INSTALLED) .venv/duckdb-1.4
	$(MAKE) -j2 lint compiled
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

# Fills numba's cache, which each worker would otherwise do for itself.
compiled: $(INSTALLED)
	$(BIN)/python -m slurmcap.compiling replay
	$(BIN)/python -m slurmcap.compiling sweep

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

bench: $(INSTALLED)
	for benchmark in $(BENCHMARKS); do $(BIN)/python benchmarks/$$benchmark.py || exit; done

# For a cluster with no internet. The wheels suit this machine's Python version and processor.
bundle: $(BIN)/uv
	$(BIN)/python -m pip wheel --quiet --wheel-dir bundle --constraint requirements.lock .

check-wheel: $(BIN)/uv
	.ci/check-wheel

# Unlike uv.lock, this file names no host, so it also works with a site's own package index.
lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "slurmcap needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# The oldest DuckDB that may open slurmcap's database.
.venv/duckdb-1.4: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $@ duckdb==1.4.0

# Without bytecode, Great Expectations takes nine seconds to import.
$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@ $(RUNNABLE)

# Without the extras and the developers' tools.
$(RUNNABLE): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock -e .
	touch $@
