PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
PINNED := envs/requirements.txt
PINNED_FOR_DEVELOPMENT := envs/requirements-dev.txt

.PHONY: install run test lint bench

install: .venv/installed

run: .venv/installed
	$(BIN)/invarix run --configfile config/config.yaml --cores $(CORES) $(ARGS)

test: .venv/installed-for-development
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow

bench: .venv/installed-for-development
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: $(PINNED) pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement $(PINNED)
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q workflow/invarix
	$(BIN)/python -c "from invarix.jobs.evaluate import compile_kernels; compile_kernels()"
	touch $@

.venv/installed-for-development: .venv/installed $(PINNED_FOR_DEVELOPMENT)
	$(BIN)/pip install --quiet --no-deps --requirement $(PINNED_FOR_DEVELOPMENT)
	touch $@
