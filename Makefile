PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run tables compare pinnacle test test-slow lint bench reliability shapes fuzz paper pinnacle-record clean

run: $(READY)
	$(BIN)/pdebench run configs/problem5.yaml

tables: $(READY)
	$(BIN)/pdebench tables

compare: $(READY)
	$(BIN)/pdebench compare --all

pinnacle: $(READY)
	$(BIN)/pdebench compare --suite pinnacle --resume

test: $(READY)
	$(BIN)/pytest -q

test-slow: $(READY)
	$(BIN)/pytest -q -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.peers
	$(BIN)/python -m benchmarks.speed $(GROUPS)

reliability: $(READY)
	$(BIN)/python -m benchmarks.reliability

shapes: $(READY)
	$(BIN)/python -m benchmarks.shapes

fuzz: $(READY)
	$(BIN)/python -m benchmarks.fuzz 600

# The two runs that are committed.
paper: $(READY)
	$(BIN)/pdebench tables --out results/paper --overwrite --compact

pinnacle-record: $(READY)
	$(BIN)/pdebench compare --suite pinnacle --out results/pinnacle-record --overwrite --compact

.venv/.peers: $(READY)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[peers]'
	touch $@

clean:
	rm -rf .venv .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
