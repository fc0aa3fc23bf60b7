# `make run` and `make test` install what they need into .venv, at the versions in requirements.lock.
PYTHON ?= python3
# Extras to install for the tests, as in `make test EXTRAS=all`. Tests that need a missing one are skipped.
EXTRAS ?=
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
# Most of what the tests and the docs install is never imported, so Python compiles it only as it is needed.
INSTALL_TOOLS := $(INSTALL) --no-compile
TESTING := $(VENV)/testing-$(EXTRAS).stamp
# Many tests start a process, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint lint-python lint-sql docs install lock

run: install
	$(BIN)/evallake run $(ARGS)

# With neither EXTRAS nor ARGS, the tests that are marked slow are left out.
test: $(TESTING)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder \
		$(if $(EXTRAS)$(ARGS),$(ARGS),-m "not slow")

lint: lint-python lint-sql

lint-python: $(TESTING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-sql: $(TESTING)
	$(BIN)/sqlfluff lint dbt/models --processes 0

# Updates docs/reference.md, and writes site/index.html. A broken link, or a page that docs/index.md doesn't list,
# fails the build.
docs: $(VENV)/docs.stamp
	$(BIN)/python -m docs.site.reference
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --nitpicky --conf-dir docs/site . site

install: $(VENV)/core.stamp

# Needs uv. The lock holds names and versions only, so it works with any package index.
lock:
	uv pip compile pyproject.toml --universal --python-version 3.11 --all-extras \
		--group test --group test-extras --group lint --group docs --group benchmarks \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(VENV)/core.stamp: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

$(VENV)/docs.stamp: $(VENV)/core.stamp
	$(INSTALL_TOOLS) --group docs
	touch $@

$(TESTING): $(VENV)/core.stamp
	$(INSTALL_TOOLS) --group test --group lint $(if $(EXTRAS),--group test-extras --editable ".[$(EXTRAS)]")
	touch $@
