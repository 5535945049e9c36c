PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run install test test-all lint

run: install
	@exec $(BIN)/dfi serve $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -m "not (shared or browser or server)" $(ARGS)

test-all: test
	$(BIN)/pytest -m "shared or browser or server" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable ".[dev]"
	@touch $@
