# Each target sets up what it needs, in .venv and from the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
STORY := Mary went to the garden. John walked to the office. John took the key. Mary ran to the library.

.PHONY: run test test-slow test-all lint format bench pins

run: .venv/.installed  # train and score a reader on built-in data, offline, and ask it some questions
	@run=runs/stories-$$(date +%Y%m%d-%H%M%S) && $(BIN)/python -m qa_zoo data=stories run_dir=$$run && \
		$(BIN)/python -m experiments.ask $$run "$(STORY)" "Where is Mary?" "John is in the ___." "Who has the key?"

test: lint
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: .venv/.dev-installed  # long checks, and whole processes: DDP, kill and resume, launchers, the wheel, the browser
	$(BIN)/pytest --numprocesses 2 -m slow

test-all: test test-slow

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev-installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: .venv/.installed  # on a quiet machine
	$(BIN)/python -m experiments.families
	$(BIN)/python -m experiments.speed
	$(BIN)/python -m experiments.decoding
	$(BIN)/python -m experiments.commands

pins: .venv/.dev-installed  # record what is installed as the pinned versions
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
