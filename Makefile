PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow lint install lock

run: install  ## the default experiment; pass overrides as ARGS="requirement=at1"
	$(BIN)/falsum $(ARGS)

test: install
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test-slow: install
	$(BIN)/pytest -q -n 2 -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command "make lock" -o requirements.lock pyproject.toml
