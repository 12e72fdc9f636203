VERSION := $(shell cat .python-version)
VENV := .venv/.python-$(VERSION)
BIN := .venv/bin
# A file's tests share costly fixtures, so they stay on one worker. They start many processes, which need bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-slow test-all lint bench

install: .venv/.project-installed
	@$(BIN)/python -m dinflow.core.java

demo: install
	@$(BIN)/dinflow demo

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m "slow and not long"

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

# Named for the version, so that an environment of another Python is made again.
$(VENV):
	@python=$$(PYTHON="$(PYTHON)" scripts/find-python) && "$$python" -m venv --clear .venv
	@touch $@

# The lock names every package, so pip has nothing to resolve, and it keeps those that already match.
.venv/.requirements-installed: requirements.txt $(VENV)
	@echo "Installing requirements.txt into .venv; the first time takes a few minutes."
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements.txt
	@touch $@

.venv/.project-installed: pyproject.toml .venv/.requirements-installed
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@
