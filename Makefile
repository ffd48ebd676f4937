PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint docs

demo: $(VENV)/.installed
	$(VENV)/bin/unseen demo

test: $(VENV)/.test
	$(VENV)/bin/pytest -q -n 2

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict src
	$(VENV)/bin/lint-imports

docs: $(VENV)/.docs
	$(VENV)/bin/zensical build --strict --clean

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs: $(VENV)/.%: $(VENV)/.installed
	$(VENV)/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@
