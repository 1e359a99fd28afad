PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SOURCE := __init__.py cli server kernel recall ontology operations store migrations llm protocol
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4
# A process can load only one graph engine, so the second has a run of its own.
ENGINE_TESTS := --engine ladybug tests/store tests/ontology/test_forgetting.py \
	tests/ontology/test_model.py tests/server/test_daemon.py tests/release/test_stored_format.py

.PHONY: demo test test-slow lint generate dev transformers clean

demo: .venv/installed
	$(BIN)/kk demo

test: dev
	$(PYTEST) -m "not slow"
	$(PYTEST) -m "not slow" $(ENGINE_TESTS)

test-slow: dev
	$(PYTEST) -m slow
	$(PYTEST) -m slow $(ENGINE_TESTS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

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

# An editable install compiles nothing, and a command that must compile itself is slow.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@
