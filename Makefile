# The first that the pinned packages have wheels for, unless you set PYTHON.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_FOR_DEMO := .venv/installed-for-demo
CHECKOV := .venv-checkov/bin/checkov
STAGES := 1-bootstrap 3-fleetscope 4-appfactory 5-appinfra

.PHONY: install docs demo demo-programs demo-packages built-programs downloaded-programs test-programs \
	install-downloads test test-journeys test-quick test-install test-upgrade test-faults lint benchmark pins

# Or every command and every test worker would compile its modules anew.
unexport PYTHONDONTWRITEBYTECODE

NO_PYTHON = $(error This needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=/path/to/python)
INSTALL_INTO = $(or $(PYTHON),$(NO_PYTHON)) helpers/install_pins.py

# Only what the commands import is compiled ahead; all of it would take a minute more.
COMPILED := bs4 cryptography jinja2 kubernetes llvmlite matplotlib numba numpy pandas pyarrow \
	pydantic rich soupsieve typer urllib3 yaml yfinance

install: $(INSTALLED)
	@$(BIN)/python -m compileall -q -j 0 -x /tests/ $(addprefix .venv/lib/*/site-packages/,$(COMPILED))

$(INSTALLED): requirements.txt pyproject.toml
	@echo "Installing the pinned Python packages into .venv, once."
	@$(INSTALL_INTO) .venv --no-deps --requirement requirements.txt
	@$(INSTALL_INTO) .venv --no-deps --no-build-isolation --editable .
	@touch $(INSTALLED_FOR_DEMO) $@

demo: $(INSTALLED_FOR_DEMO)
	@$(BIN)/batchyard demo $(ARGS)

# The command line comes first, so that Kueue builds while the larger packages are installed.
$(INSTALLED_FOR_DEMO): requirements.txt pyproject.toml
	@echo "Installing the Python packages that the demo needs into .venv, once."
	@$(INSTALL_INTO) .venv --constraint requirements.txt --editable .
	@$(MAKE) --no-print-directory --jobs=2 demo-programs demo-packages
	@touch $@

demo-programs:
	@$(BIN)/batchyard local fetch >/dev/null

packages_of_extra = $(shell $(BIN)/python -c 'import shlex, tomllib; \
	print(shlex.join(tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$(1)"]))')

# The samples' packages are only read. The imports compile what the demo's jobs will load.
demo-packages:
	@$(INSTALL_INTO) .venv --constraint requirements.txt $(call packages_of_extra,training)
	@$(INSTALL_INTO) .venv --constraint requirements.txt --no-deps $(call packages_of_extra,samples)
	@-$(BIN)/python -c 'import keras, matplotlib.figure, numba, pyarrow.parquet' 2>/dev/null

FETCH := PYTHONPATH=tests $(BIN)/python -m support.programs
CLOUD_PROVIDERS := $(addprefix terraform-provider-,google helm)

# For the tests and as a baseline. TensorFlow would import it too, so it has a folder of its own.
JAX := .venv/jax
# What the README's example installs.
WHEELS := .venv/wheels

$(WHEELS): | $(INSTALLED)
	$(BIN)/pip download --quiet --disable-pip-version-check --no-deps --dest $@ micrograd==0.1.0

# The programs come first, so that the tests themselves need no network.
# These share one Go toolchain and its build cache.
built-programs: $(INSTALLED)
	$(FETCH) kueue rehearsal kueue-manifests kueue-chart jobset jobset-manifests jobset-chart fake-gcs-server

test-programs: built-programs downloaded-programs $(JAX) $(WHEELS)
	$(BIN)/batchyard local fetch

# Apart from the builds, so that `make --jobs` fetches these meanwhile.
downloaded-programs: $(INSTALLED)
	$(FETCH) etcd kube-apiserver mongod node prometheus tofu $(CLOUD_PROVIDERS)
	$(BIN)/python tests/support/browser.py
	$(BIN)/python tests/support/slurm_packages.py

install-downloads: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m install.downloads

# More than the cores, as the tests on a platform often wait.
WORKERS ?= 4
in_parallel = --numprocesses=$(1) --dist=loadgroup --no-loadscope-reorder

test: test-programs
	$(BIN)/pytest $(call in_parallel,$(WORKERS)) -m "not journey" $(ARGS)

test-journeys: test-programs
	$(BIN)/pytest $(call in_parallel,$(WORKERS)) -m journey $(ARGS)

test-quick: $(INSTALLED)
	$(BIN)/pytest $(call in_parallel,2) -q -m "not slow" $(ARGS)

test-install: built-programs install-downloads
	$(BIN)/batchyard local fetch
	$(FETCH) node $(CLOUD_PROVIDERS)
	$(BIN)/pytest $(call in_parallel,2) tests/install $(ARGS)

test-upgrade: $(INSTALLED)
	$(BIN)/batchyard local fetch
	$(BIN)/pytest tests/upgrade $(ARGS)

test-faults: $(INSTALLED)
	$(BIN)/batchyard local fetch
	FAULT_ROUNDS=20 $(BIN)/pytest tests/journeys/test_faults.py tests/journeys/test_repairs.py $(ARGS)
	FAULT_ROUNDS=20 $(BIN)/pytest tests/journeys/test_ledger.py -k random_kills $(ARGS)

# Checkov's pins clash with the project's, so it has an environment of its own.
$(CHECKOV): requirements-checkov.txt | $(INSTALLED)
	$(INSTALL_INTO) .venv-checkov --no-deps --requirement $<
	@touch $@

lint: $(INSTALLED) $(CHECKOV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy 3-fleetscope/modules/start-reporter
	$(BIN)/lint-imports --no-cache
	"$$($(BIN)/batchyard which terraform)" fmt -check -diff -recursive $(STAGES)
	tflint="$$($(BIN)/batchyard which tflint)"; for stage in $(STAGES); do \
		"$$tflint" --chdir=$$stage --recursive --config="$(CURDIR)/.tflint.hcl" || exit; done
	find $(STAGES) 6-appsource -name '*.sh' -exec "$$($(BIN)/batchyard which shellcheck)" {} +
	CKV_SKIP_PACKAGE_UPDATE_CHECK=true CKV_PARSE_ERROR_FAIL=true $(CHECKOV) --config-file .checkov.yaml

docs: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m docs.references

BENCHMARKS ?= monte_carlo options option_book risk_run download own_code queueing scaling settling rehearsal

$(JAX): requirements-benchmark.txt | $(INSTALLED)
	rm -rf $@
	$(INSTALL_INTO) .venv --no-deps --target $@ -r $<

benchmark: install $(JAX)
	for name in $(BENCHMARKS); do PYTHONPATH=tests:$(JAX) $(BIN)/python -m benchmarks.$$name || exit; done

COMPILE = uv pip compile --no-annotate --custom-compile-command "make pins" --quiet $(ARGS)

# Needs uv. It keeps the pins that still fit; ARGS=--upgrade moves them all.
pins:
	$(COMPILE) pyproject.toml --extra dev --universal --python-version 3.11 -o requirements.txt
	echo checkov | $(COMPILE) - --universal --python-version 3.11 -o requirements-checkov.txt
	echo jax | $(COMPILE) - --constraints requirements.txt --universal --python-version 3.11 \
		$(addprefix --no-emit-package ,ml-dtypes numpy opt-einsum scipy) -o requirements-benchmark.txt
	for image in 6-appsource/images/*/requirements.in 3-fleetscope/modules/recorder/requirements.in; do \
		$(COMPILE) $$image --constraints requirements.txt --python-version 3.12 \
			--python-platform x86_64-manylinux_2_36 --only-binary :all: -o $${image%.in}.txt || exit; done
