# To use an environment of your own, such as conda's: make test VENV=$CONDA_PREFIX
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN := $(VENV)/bin
READY := $(VENV)/.autorec-installed
NOTEBOOKS ?= $(sort $(wildcard notebooks/*.ipynb))
DATASET ?=
BOOK ?= book
# What the command line sets for itself: threads that soon sleep, and memory that is reused.
TUNED := GOMP_SPINCOUNT=1000 MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912
ON_ALL_CORES := -n logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: help install book test lab notebooks reproduce findings demo bench lint

help: ## List these commands
	@sed -n 's/^\([a-z]*\):.*## /make \1|/p' Makefile | awk -F'|' '{printf "%-16s%s\n", $$1, $$2}'

install: $(READY) ## Make .venv; every other command does this when it needs to

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv --upgrade-deps $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

book: $(READY) ## Render the stored notebooks to book/_build/html/index.html [REPOSITORY=address]
	$(BIN)/jupyter-book build . --config book/_config.yml --toc book/_toc.yml --path-output $(BOOK) --all -n -W --keep-going

test: $(READY) ## Run pytest, then every notebook on synthetic ratings
	$(TUNED) $(BIN)/python -m pytest $(ON_ALL_CORES)
	$(TUNED) AUTOREC_QUICK=1 AUTOREC_STRICT=1 TQDM_DISABLE=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(ON_ALL_CORES) --nbval-lax --nbval-current-env --nbval-cell-timeout 300 $(NOTEBOOKS)

lab: $(READY) ## Open the chapters in JupyterLab
	$(TUNED) PATH="$(abspath $(BIN)):$$PATH" jupyter lab --LabApp.app_settings_dir=book/lab \
		--LabApp.default_url=/lab/tree/notebooks/README.md

notebooks: $(READY) ## Rerun the chapters on real data and store their outputs [NOTEBOOKS=...]
	$(TUNED) AUTOREC_QUICK=0 AUTOREC_STRICT=1 TQDM_DISABLE=1 PATH="$(abspath $(BIN)):$$PATH" jupyter nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.record_timing=False $(NOTEBOOKS)

reproduce: $(READY) ## Rerun the studies and store their results [STUDY=name] [DATASET=10m]
	$(BIN)/autorec-lite reproduce $(STUDY) $(if $(DATASET),--dataset $(DATASET)) --out autorec_lite/studies/results
	$(MAKE) findings

findings: $(READY) ## Remake the findings page and the headline figure from the stored results
	$(BIN)/python book/tools/findings.py
	$(BIN)/python book/tools/headline.py

demo: $(READY) ## Refit the models of the page "Try it" on MovieLens latest-small
	$(BIN)/python book/tools/demo.py

$(PEERS)/.installed: tests/benchmarks/peers.txt
	test -x $(PEERS)/bin/python || $(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet -r $<
	touch $@

bench: $(READY) $(PEERS)/.installed ## Time us and the peers, and rewrite book/speed.md [BENCH=name]
	$(TUNED) PEERS=$(PEERS) $(BIN)/python tests/benchmarks/run.py $(BENCH)

lint: $(READY) ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
