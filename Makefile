PYTHON ?= python3
BIN := .venv/bin
UV := $(or $(shell command -v uv),build/uv/bin/uv)
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
	--constraints requirements.lock --editable
# Idle OpenMP and BLAS threads would otherwise spin, and starve the other test processes.
PYTEST := OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install demo test test-slow lint docs benchmarks benchmark-gpu lock

# Runs outside the checkout, where pyenv would refuse a .python-version that it has not installed.
build/uv/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/build/uv"
	build/uv/bin/python -m pip install --quiet --constraint requirements.lock uv

# uv finds the interpreter that .python-version names, or downloads it.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed .venv

.venv/.installed: .venv/pyvenv.cfg pyproject.toml requirements.lock | $(UV)
	$(INSTALL) .
	touch $@

.venv/.installed-%: .venv/.installed
	$(INSTALL) ".[$*]"
	touch $@

DEVELOPMENT := $(addprefix .venv/.installed-,dev gensim postgres ray)

# `make install EXTRAS="gensim postgres ray"` adds extras. Only gensim needs a C++ compiler.
install: .venv/.installed $(addprefix .venv/.installed-,$(EXTRAS))

demo: .venv/.installed
	$(BIN)/geostyle demo

test: $(DEVELOPMENT)
	$(PYTEST) -m "not slow"

# Needs chromium, PostgreSQL's server programs, docker compose and unshare; .ci/run installs them.
# These tests often wait for servers, so three processes suit even two cores.
test-slow: $(DEVELOPMENT)
	$(PYTEST) --numprocesses 3 -m slow

lint: $(DEVELOPMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate.py

benchmarks: .venv/.installed-benchmarks
	$(BIN)/python -m benchmarks

benchmark-gpu: .venv/.installed
	$(BIN)/python -m benchmarks.gpu

# Keeps the pinned versions that still fit; `make lock UPGRADE=1` takes the latest releases.
# uv.lock is not used because it records the URL of the index and of every file.
lock: | $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.14 \
		--no-header --no-annotate --output-file requirements.lock $(if $(UPGRADE),--upgrade)
