PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint docs accuracy figures weights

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

accuracy: $(VENV)/.accuracy
	cd benchmarks && $(abspath $(VENV))/bin/python -m accuracy

figures: $(VENV)/.peers
	$(VENV)/bin/python benchmarks/speed.py
	$(VENV)/bin/python benchmarks/pictures.py
	cd benchmarks && $(abspath $(VENV))/bin/python -m accuracy --write

weights: $(VENV)/.training
	mkdir -p build
	$(VENV)/bin/python -m training.particles build/particles.pt
	cp build/particles.onnx src/unseen/particles/imaging/network.onnx
	$(VENV)/bin/python -m training.regions build/regions.pt
	cp build/regions.onnx src/unseen/particles/imaging/judge.onnx
	$(VENV)/bin/python -m training.scenes build/scenes.pt
	cp build/scenes.onnx src/unseen/lidar/reconstruction/prior/network.onnx
	$(VENV)/bin/python -m training.pitch build/pitch.pt
	cp build/pitch.onnx src/unseen/ridges/tracking/network.onnx
	$(VENV)/bin/python -m training.calls build/calls.pt
	cp build/calls.onnx src/unseen/ridges/calls/network.onnx

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(addprefix $(VENV)/.,test lint docs accuracy peers training): $(VENV)/.%: $(VENV)/.installed
	$(VENV)/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@
