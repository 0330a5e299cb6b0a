PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
FOLDERS := cli analysis runners simcore data
PAPERS := lamberts ia stroop slp shj

.DEFAULT_GOAL := help
.PHONY: help install reproduce $(PAPERS) sweep fit test lint bench

help: ## List the targets
	@awk -F ':.*## ' '/^[^\t]*:.*## / { sub(/\$$\(PAPERS\)/, "$(PAPERS)"); printf "  %-24s %s\n", $$1, $$2 }' Makefile

install: $(INSTALLED) ## Build .venv with cogsweep and its development tools

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing cogsweep into .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]' >&2
	@$(BIN)/python -m compileall -q $(FOLDERS)
	@mkdir -p build/typecheck/cogsweep
	@for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typecheck/cogsweep/$$folder; done
	@touch $@

reproduce: install ## Reproduce every paper into runs/
	@$(BIN)/cogsweep reproduce $(ARGS)

$(PAPERS): install ## Reproduce one paper: tables, verdicts and figures
	@$(BIN)/cogsweep reproduce $@ $(ARGS)

sweep: install ## Run a spec: make sweep SPEC=my.toml [ARGS="--jobs 4"]
	@$(BIN)/cogsweep run "$(or $(SPEC),$(error name a spec: make sweep SPEC=my.toml))" $(ARGS)

fit: install ## Fit models to data: make fit SPEC=my_fit.toml [ARGS="--jobs 4"]
	@$(BIN)/cogsweep fit "$(or $(SPEC),$(error name a spec: make fit SPEC=my_fit.toml))" $(ARGS)

test: install ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install ## Check style, types and the order of imports between folders
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/typecheck $(BIN)/lint-imports --no-cache

bench: install ## Time cogsweep beside tuned NumPy
	@$(BIN)/python -m benchmarks $(ARGS)
