# Every target sets itself up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard ext/*.pyx ext/*.pxd)

.PHONY: demo test test-checked lint bench dist clean

demo: .venv/built
	$(BIN)/python examples/slices.py

test: .venv/built .venv/test
	$(BIN)/pytest -q

# The same tests on kernels that check every index, built apart from the fast ones.
test-checked: .venv/built .venv/test
	WARDSEG_CHECKED=1 $(BIN)/python setup.py -q build -b build/checked --build-lib build/checked/lib
	PYTHONPATH=$(CURDIR)/build/checked/lib WARDSEG_CHECKED=1 $(BIN)/pytest -q

lint: .venv/built .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check -q .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint ext/*
	$(BIN)/mypy

# IMAGES is a folder with photos/ and large/ in it. ONLY names some of the benchmarks.
bench: .venv/built .venv/bench
	$(BIN)/python -m benchmarks $(if $(IMAGES),--images $(IMAGES)) $(ONLY)

# The wheel is built from the sdist, and tried outside the checkout.
dist: $(BIN)/python
	$(BIN)/python -m pip install -q build
	rm -rf dist && $(BIN)/python -m build -q
	cd "$$(mktemp -d)" && $(PYTHON) -m venv . && bin/pip install -q "$(CURDIR)"/dist/*.whl \
	    && bin/python "$(CURDIR)/examples/slices.py" && bin/wardseg info out/sample.h5 && rm -rf "$$PWD"

clean:
	rm -rf .venv build dist out *.egg-info wardseg/_ext/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install -q "setuptools>=77" "Cython>=3.1"
	$(BIN)/python -m pip install -q --no-build-isolation -e .
	touch $@

.venv/test .venv/bench: pyproject.toml | .venv/built
	$(BIN)/python -m pip install -q $$($(BIN)/python -c "import tomllib; \
	    print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$(@F)'])")
	touch $@
