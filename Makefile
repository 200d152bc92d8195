# Each target sets up what it needs, in .venv and from the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
# TORCH=cpu installs PyTorch's build without CUDA's libraries.
TORCH ?=
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
STORY := Mary went to the garden. John walked to the office. John took the key. Mary ran to the library.

.PHONY: run test test-slow test-all lint format bench check-gpu pins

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

check-gpu: .venv/.dev-installed  # test, train and time on this machine's GPU, and write gpu-check-*.json
	$(BIN)/python -m experiments.check_gpu

pins: .venv/.dev-installed  # record what is installed as the pinned versions
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	@$(BIN)/python $(IS_SUPPORTED) || $(PYTHON) $(IS_SUPPORTED) || { \
		echo "qa_zoo needs Python 3.11 to 3.13, and $(PYTHON) is not one. Name yours, as in: make run PYTHON=python3.12"; exit 1; }
	@$(BIN)/python $(IS_SUPPORTED) || $(PYTHON) -m venv --clear .venv
ifeq ($(TORCH),cpu)
	$(INSTALL) --no-deps --index-url https://download.pytorch.org/whl/cpu torch
endif
	$(INSTALL) --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
