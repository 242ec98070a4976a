PYTHON ?= python3
BIN := .venv/bin
READY := .venv/requirements.txt

.PHONY: demo test lint test-runtimes test-under-wine test-on-linux

demo: $(READY)
	$(BIN)/python run_pipeline.py

test: $(READY)
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Other languages and versions, a browser, downloaded weights, and the installed package.
test-runtimes: $(READY)
	tests/runtimes/install.sh
	tests/runtimes/build.sh
	$(MAKE) --jobs 2 --output-sync --keep-going test-under-wine test-on-linux

# Side by side, since each leaves a core idle for much of its time.
test-under-wine:
	$(BIN)/python -m pytest -q -m runtimes -p no:cacheprovider tests/runtimes/test_windows.py

test-on-linux:
	$(BIN)/python -m pytest -q -m runtimes --ignore tests/runtimes/test_windows.py

$(READY): requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	cp requirements.txt $@
