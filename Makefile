PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint tools results rewriting ablations extensions faults fuzz endurance costs image

demo: .venv/installed
	$(BIN)/dialcoref resolve examples/map.txt
	$(BIN)/dialcoref annotate examples/shop.conllua -o out/shop.conllua
	$(BIN)/dialcoref score examples/shop.conllua out/shop.conllua

# A file's tests stay with one worker, since they share servers and models.
PYTEST = $(BIN)/python -m pytest -n $(WORKERS) --dist loadfile
WORKERS ?= 2

quick: .venv/installed-dev
	$(PYTEST) --quick -r fE

test: .venv/installed-dev tools
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build && cp -Rp packages build/lint
	cp -Rp ua_format model service build/lint/dialcoref
	$(BIN)/mypy
	cd build/lint && ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml

tools:
	@sh scripts/get-test-tools.sh

DATA ?= ../shared/data
results: .venv/installed
	$(BIN)/python benchmarks/accuracy.py $(DATA)

rewriting: .venv/installed
	$(BIN)/python benchmarks/rewriting.py $(DATA)

faults fuzz endurance costs image: .venv/installed-dev tools
	$(BIN)/python -m benchmarks.$@

ablations: .venv/installed-dev
	$(BIN)/python benchmarks/ablations.py $(DATA) out/ablations

extensions: .venv/installed-dev
	$(BIN)/dialcoref train extensions/encoder --data $(DATA) -o out/encoder
	cd out && ../$(BIN)/python ../benchmarks/extensions.py $(abspath $(DATA)) extensions

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
