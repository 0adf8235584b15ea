# Every target sets up what it needs in .venv first.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-quick lint docs bench screenshots
.PRECIOUS: .venv/with-%

run: .venv/ready
	$(BIN)/tcore $(ARGS)

test: .venv/with-test
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

test-quick: .venv/with-test
	$(BIN)/pytest -n auto --dist loadfile -m "not slow" --ignore tests/app --ignore tests/browser $(ARGS)

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/with-test
	$(BIN)/python -m docs.generate_api

screenshots: .venv/with-test
	$(BIN)/python -m docs.screenshots

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	touch $@

.venv/with-%: .venv/ready
	$(BIN)/pip install --editable '.[$*]'
	touch $@
