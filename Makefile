PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)

# Where this is set, each process of the tests would compile torch and the rest again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest test-plain test-real lint format reference

demo: .venv/installed
	$(BIN)/ordinate demo

test: lint pytest

pytest: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# With no extra, other versions of some libraries are installed.
test-plain: export PYTHONWARNINGS := error::FutureWarning
test-plain: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/plain
	$(BIN)/uv pip install --quiet --python .venv/plain --editable .
	.venv/plain/$(SCRIPTS)/ordinate demo --encoder tests/format_1/heads/model/encoders/0 --out .venv/plain/texts
	.venv/plain/$(SCRIPTS)/ordinate demo events --out .venv/plain/events

test-real: .venv/installed
	$(BIN)/pytest -m real

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

reference: .venv/installed
	$(BIN)/python tests/reference.py

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@
