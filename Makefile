VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= python3
WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"

.PHONY: install demo test test-real lint tools trials bench

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

demo: install
	$(BIN)/trivet demo

test: install
	$(BIN)/pytest -q -n auto --ignore tests/real

tools: install
	for script in scripts/real/*.sh; do bash "$$script" || exit; done

test-real: tools
	$(WITH_TOOLS) $(BIN)/pytest -q -n 2 --dist loadfile tests/real

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Hours in all. TRIALS=smollm2 picks one. trials/replay.py and trials/reverted_fix.py take a repository of your choice.
TRIALS ?= smollm2 smollm3 django channel_faults channel_connect agents_pair agents_in_terminals whole_app kills limits install workers ablation
trials: tools
	for trial in $(TRIALS); do $(WITH_TOOLS) $(BIN)/python -m trials.$$trial || exit; done

# Run these on an idle machine.
BENCHMARKS ?= overhead gate sandbox channel runs page scale many_tests pair long_turn browser api lab
bench: tools
	for benchmark in $(BENCHMARKS); do $(WITH_TOOLS) $(BIN)/python -m benchmarks.$$benchmark || exit; done
