# The first that the pinned packages have wheels for, unless you set PYTHON.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed
CHECKOV := .venv-checkov/bin/checkov
STAGES := 1-bootstrap 3-fleetscope 4-appfactory 5-appinfra

.PHONY: install docs demo test-programs test test-journeys test-quick test-install test-upgrade test-faults lint benchmark pins

install: $(INSTALLED)

# Only what the commands import is compiled ahead; all of it would take a minute more.
COMPILED := bs4 cryptography jinja2 kubernetes llvmlite matplotlib numba numpy pandas pyarrow \
	pydantic rich soupsieve typer urllib3 yaml yfinance

$(INSTALLED): requirements.txt pyproject.toml
	@test -n "$(PYTHON)" || { echo "This needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=/path/to/python" >&2; exit 2; }
	@echo "Installing the pinned Python packages into .venv, once: a minute or two."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --no-deps --use-pep517 -r requirements.txt
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q -j 0 -x /tests/ $(addprefix .venv/lib/*/site-packages/,$(COMPILED))
	@touch $@

demo: install
	@$(BIN)/batchyard demo $(ARGS)

TEST_PROGRAMS := fake-gcs-server kueue-chart mongod node tofu $(addprefix terraform-provider-,google helm)

in_parallel = --numprocesses=$(1) --dist=loadgroup --no-loadscope-reorder

# The programs come first, so that the tests themselves need no network.
test-programs: install
	$(BIN)/batchyard local fetch
	for program in $(TEST_PROGRAMS); do $(BIN)/batchyard which $$program || exit; done
	$(BIN)/python tests/support/slurm_packages.py

test: test-programs
	$(BIN)/pytest $(call in_parallel,3) -m "not journey" $(ARGS)

test-journeys: test-programs
	$(BIN)/pytest $(call in_parallel,3) -m journey $(ARGS)

test-quick: install
	$(BIN)/pytest $(call in_parallel,2) -q -m "not slow" $(ARGS)

INSTALL_PROGRAMS := fake-gcs-server node $(addprefix terraform-provider-,google helm)

test-install: install
	$(BIN)/batchyard local fetch
	for program in $(INSTALL_PROGRAMS); do $(BIN)/batchyard which $$program || exit; done
	PYTHONPATH=tests $(BIN)/python -m install.downloads
	$(BIN)/pytest tests/install $(ARGS)

test-upgrade: install
	$(BIN)/batchyard local fetch
	$(BIN)/pytest tests/upgrade $(ARGS)

test-faults: install
	$(BIN)/batchyard local fetch
	FAULT_ROUNDS=20 $(BIN)/pytest tests/journeys/test_faults.py tests/journeys/test_repairs.py $(ARGS)

# Checkov's pins clash with the project's, so it has an environment of its own.
$(CHECKOV): requirements-checkov.txt
	$(PYTHON) -m venv .venv-checkov
	.venv-checkov/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps -r $<
	@touch $@

lint: install $(CHECKOV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy 3-fleetscope/modules/start-reporter/start_reporter.py
	$(BIN)/lint-imports --no-cache
	"$$($(BIN)/batchyard which terraform)" fmt -check -diff -recursive $(STAGES)
	tflint="$$($(BIN)/batchyard which tflint)"; for stage in $(STAGES); do \
		"$$tflint" --chdir=$$stage --recursive --config="$(CURDIR)/.tflint.hcl" || exit; done
	find $(STAGES) 6-appsource -name '*.sh' -exec "$$($(BIN)/batchyard which shellcheck)" {} +
	CKV_SKIP_PACKAGE_UPDATE_CHECK=true CKV_PARSE_ERROR_FAIL=true $(CHECKOV) --config-file .checkov.yaml

docs: install
	PYTHONPATH=tests $(BIN)/python -m docs.references

BENCHMARKS ?= monte_carlo risk_run download queueing scaling settling

# JAX is only a baseline, and TensorFlow would import it too, so it has a folder of its own.
JAX := .venv/jax

$(JAX): requirements-benchmark.txt | install
	rm -rf $@
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $@ -r $<

benchmark: install $(JAX)
	for name in $(BENCHMARKS); do PYTHONPATH=tests:$(JAX) $(BIN)/python -m benchmarks.$$name || exit; done

COMPILE = uv pip compile --no-annotate --custom-compile-command "make pins" --quiet $(ARGS)

# Needs uv. It keeps the pins that still fit; ARGS=--upgrade moves them all.
pins:
	$(COMPILE) pyproject.toml --extra dev --universal --python-version 3.11 -o requirements.txt
	echo checkov | $(COMPILE) - --universal --python-version 3.11 -o requirements-checkov.txt
	echo jax | $(COMPILE) - --constraints requirements.txt --universal --python-version 3.11 \
		$(addprefix --no-emit-package ,ml-dtypes numpy opt-einsum scipy) -o requirements-benchmark.txt
	for image in 6-appsource/images/*/requirements.in; do \
		$(COMPILE) $$image --constraints requirements.txt --python-version 3.12 \
			--python-platform x86_64-manylinux_2_36 --only-binary :all: -o $${image%.in}.txt || exit; done
