PYTHON ?= python3
BIN := .venv/bin
# Tests look for uv and tox on the PATH.
export PATH := $(PATH):$(CURDIR)/$(BIN)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SOURCE := __init__.py cli server kernel recall sources ontology codegraph operations store migrations workspace llm protocol
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4
# A process can load only one graph engine, so the second has a run of its own.
ENGINE_TESTS := --engine ladybug tests/store tests/ontology/test_forgetting.py \
	tests/ontology/test_model.py tests/server/test_daemon.py tests/release/test_stored_format.py
HARNESSES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/knowledge-kernel/harnesses
# What is run again with the journal in PostgreSQL.
JOURNAL_TESTS := --journal postgres tests/store/test_journal_contract.py tests/store/shared \
	tests/ontology/test_forgetting.py tests/kernel/tasks/state/test_slices.py \
	tests/kernel/tasks/continuity/test_handoffs.py

.PHONY: demo test test-slow test-harnesses test-postgres postgres lint platforms generate dev transformers clean

demo: .venv/installed
	$(BIN)/kk demo

test: dev
	$(PYTEST) -m "not slow"
	$(PYTEST) -m "not slow" $(ENGINE_TESTS)

test-slow: dev .venv/runners/installed
	$(PYTEST) -m slow
	$(PYTEST) -m slow $(ENGINE_TESTS)

# In a network namespace of their own, where the mock model is all that the harnesses can reach.
test-harnesses: dev $(HARNESSES)/installed
	HARNESS_MODULES=$(HARNESSES)/node_modules unshare --net --map-current-user --keep-caps \
		sh -c 'ip link set lo up && $(PYTEST) tests/harnesses'

test-postgres: dev .venv/installed-postgres
	$(BIN)/python tools/postgres.py $(PYTEST) $(JOURNAL_TESTS)

postgres: dev .venv/installed-postgres
	$(BIN)/python tools/postgres.py

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

platforms: dev
	$(BIN)/python tools/platforms.py

generate: dev
	$(BIN)/python tools/generate.py

dev: .venv/installed-dev

# Left to itself, sentence-transformers would bring a CUDA build of torch.
transformers: dev
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable '.[transformers]'

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(HARNESSES)/installed: tests/harnesses/package.json
	mkdir -p $(@D) && cp $^ $(@D)
	npm install --prefix $(@D) --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

# The JavaScript test runners. Without npm, their tests are skipped.
.venv/runners/installed: tests/kernel/verify/runners/package.json | $(BIN)/python
	mkdir -p $(@D) && cp $< $(@D)
	if command -v npm > /dev/null; then \
		npm install --prefix $(@D) --no-package-lock --no-audit --no-fund && touch $@; fi

# An editable install compiles nothing, and a command that must compile itself is slow.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@

# The server is Debian's, unless its programs are there already.
.venv/installed-postgres: | $(BIN)/python
	@command -v initdb > /dev/null || ls /usr/lib/postgresql/*/bin/initdb > /dev/null 2>&1 || \
		$$([ "$$(id -u)" = 0 ] || echo sudo) env DEBIAN_FRONTEND=noninteractive \
		apt-get install --yes --no-install-recommends postgresql
	@touch $@
