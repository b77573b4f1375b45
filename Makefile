PYTHON ?= python3
BIN := .venv/bin
# Container images often set this, and then each of our many short processes compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE
# Without ARGS, two processes share the test files, each with servers of its own.
TESTS = $(or $(ARGS),--numprocesses=2 --dist=loadfile --no-loadscope-reorder)

.PHONY: help demo test slow lint hosts matrix bench setup lock clean

help: ## list these commands
	@sed -n 's/^\([a-z]*\):.*## /make \1|/p' Makefile | awk -F'|' '{ printf "%-12s %s\n", $$1, $$2 }'

demo: ## run scripted agents against evalsite, then browse their sessions in the admin
	@$(PYTHON) -m devtools.setup demo
	@$(BIN)/python -m devtools.demo

test: lint ## ruff, mypy and the tests; ARGS go to pytest
	$(BIN)/python -m pytest -m "not slow" $(TESTS)

slow: setup ## the long tests that `make test` leaves out: installs, the demo, the benchmarks, second variants
	$(BIN)/python -m pytest -m slow $(TESTS)

lint: setup ## ruff, import-linter and mypy alone
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

hosts: setup ## the tests on applications that we did not write; ARGS choose some, as in "oscar wagtail"
	$(BIN)/python -m pytest tests/hosts --hosts="$(filter-out -%,$(ARGS))" $(filter -%,$(ARGS))

matrix: setup ## the tests on each supported Django and PostgreSQL; CELLS choose some, ARGS go to pytest
	$(BIN)/python -m devtools.matrix $(CELLS) -- $(TESTS)

bench: setup ## measure against plain Django and the peers; ARGS go to the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

setup: ## make .venv, and find or install PostgreSQL, Redis and Chromium
	@$(PYTHON) -m devtools.setup test

lock: setup ## bring requirements-dev.txt in line with pyproject.toml; ARGS=--upgrade for newer versions
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.10 \
		--no-header --no-annotate --quiet --output-file requirements-dev.txt $(ARGS)

clean: ## remove the environments and caches in this folder
	rm -rf .venv .local .hypothesis .mypy_cache .pytest_cache .ruff_cache dist
