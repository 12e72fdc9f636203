PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin
# A file's tests share costly fixtures, so they stay on one worker.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-slow test-all lint bench

install: .venv/.project-installed
	@$(BIN)/python -m dinflow.core.java

demo: install
	@$(BIN)/dinflow demo

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

test-all: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(if $(and $(RUNNER),$(PEERS),$(SAMPLES)),,$(error Run: make bench RUNNER=run_peer.py PEERS=FOLDER SAMPLES="SET..."; docs/performance.md explains them))
	$(BIN)/python -m benchmarks.peers $(RUNNER) $(PEERS) $(SAMPLES)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dinflow needs Python 3.11. Run: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv .venv

# The lock names every package, so pip has nothing to resolve, and it keeps those that already match.
.venv/.requirements-installed: requirements.txt | $(BIN)/pip
	@echo "Installing requirements.txt into .venv; the first time takes a few minutes."
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements.txt
	@touch $@

.venv/.project-installed: pyproject.toml | .venv/.requirements-installed
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@
