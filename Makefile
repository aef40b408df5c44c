PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

SOURCE ?= "$(CURDIR)"/dist/camenv-*.whl

.PHONY: demo test installed

demo: .venv/installed
	$(BIN)/camenv demo --out out

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Installs the wheel in a clean environment outside the checkout, and uses it offline. SOURCE=git+file://... tries a URL.
installed: .venv/installed
	rm -rf dist && $(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && $(PYTHON) -m venv venv \
	&& venv/bin/pip install --quiet --disable-pip-version-check --constraint "$(CURDIR)/constraints.txt" $(SOURCE) \
	&& venv/bin/camenv --help >/dev/null && venv/bin/python -I "$(CURDIR)/tests/installed.py"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

# aniposelib asks for JAX and a desktop OpenCV, which reading a calibration does not need.
.venv/installed-test: .venv/installed
	$(PIP) --editable '.[test]'
	$(PIP) --no-deps aniposelib
	touch $@
