PYTHON ?= python$(shell cat .python-version)
ELASTICSEARCH_VERSION ?= 9.5.1
GENSIM_FLAGS ?= -O2 -g0
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: bench demo gensim test test-elasticsearch lint

demo: $(VENV)/.installed-evaluation
	$(BIN)/esplugin demo

# In the order of their names the longest files come first, so neither worker ends long after the other.
test: $(VENV)/.installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The same suite on real Elasticsearch. Needs Docker.
test-elasticsearch: $(VENV)/.installed-test $(VENV)/.installed-containers
	ESPLUGIN_TEST_URL= ESPLUGIN_TEST_IMAGE=docker.elastic.co/elasticsearch/elasticsearch:$(ELASTICSEARCH_VERSION) $(BIN)/pytest

# Speed against baselines, as one table. DATA is a directory of real data sets; without it, the inputs are synthetic.
bench: $(VENV)/.installed-benchmark $(VENV)/.gensim
	@$(BIN)/python -m benchmarks $(DATA) $(OPTIONS)

# For `--method gensim`, and as a baseline in the benchmarks. Needs a C++ compiler.
gensim: $(VENV)/.gensim

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

$(VENV)/.gensim: $(VENV)/.gensim-wheel
	$(BIN)/pip install --quiet $</*.whl
	@touch $@

$(VENV)/.gensim-wheel: | $(BIN)/pip
	CFLAGS='$(GENSIM_FLAGS)' CXXFLAGS='$(GENSIM_FLAGS)' scripts/build-gensim $(BIN)/pip $@
