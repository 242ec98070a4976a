PYTHON ?= python3
BIN := .venv/bin
READY := .venv/requirements.txt

.PHONY: demo test lint test-runtimes

demo: $(READY)
	$(BIN)/python run_pipeline.py

test: $(READY)
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Other languages and versions, a browser, downloaded weights, the installed package, Wine, and long trainings.
test-runtimes: $(READY)
	tests/runtimes/install.sh
	tests/runtimes/build.sh
	$(MAKE) --jobs 2 --output-sync --keep-going marked-runtimes marked-slow

# Side by side, since each leaves a core idle for much of its time.
marked-%:
	$(BIN)/python -m pytest -q -p no:cacheprovider -m $*

$(READY): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	cp requirements.txt $@
