# `make demo` and `make test` set up all that they need, in .venv.
PYTHON ?= python3.15
BIN := .venv/bin
EXTRAS ?= dev

# Without cached bytecode, each of the tests' thousand processes compiles every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install

demo: install
	$(BIN)/tokconform check builtin
	$(BIN)/tokconform check fixtures/wordpiece

test: install
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv --editable ".[$(EXTRAS)]"
	touch $@
