# Every target sets up what it needs. All it takes is Python 3.11 or later; those that run Spark also need Java 17.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
TESTS ?= tests
SPARK_TESTS ?= tests/spark
BENCHMARKS ?= peers pipelines reuse tpch_udfs scope udfs payoff planning deep_plans start_up disk profiling spilling row_order

BIN := $(VENV)/bin
SPARK_VENV := .venv-spark
SPARK_BIN := $(SPARK_VENV)/bin
TPC_BIN := .venv-tpc/bin

.PHONY: demo test test-spark test-tpc bench lint docs record record-examples

demo: $(VENV)/.with-demo
	@$(BIN)/python examples/demo.py

test: $(VENV)/.with-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 $(TESTS)

# Any other tests can run on Spark too: `make test-spark SPARK_TESTS=tests/translators`.
test-spark: $(SPARK_VENV)/.with-spark
	$(SPARK_BIN)/python -m pytest -q --on-spark $(SPARK_TESTS)

test-tpc: $(VENV)/.with-dev build/tpc/.unpacked
	$(BIN)/python -m pytest -q tests/tpc/answers.py

# About 70 minutes on two cores. One part of it: `make bench BENCHMARKS=peers`. A missed target is listed, and no failure.
bench: $(VENV)/.with-bench $(SPARK_VENV)/.with-spark .venv-peers/.installed build/tpc/.unpacked
	@for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; \
		case $$? in 0) ;; 3) missed="$$missed $$name" ;; *) failed="$$failed $$name" ;; esac; done; \
		echo "Tables and charts are in build/bench.$${missed:+ Missed a target:$$missed.}$${failed:+ Failed:$$failed.}"; \
		test -z "$$failed"

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.with-dev
	$(BIN)/python docs/translations.py
	$(BIN)/python docs/compatibility.py

# Asks real Spark again for every answer that the tests compare with. value_cases.py asks only for those it lacks.
record: $(SPARK_VENV)/.with-spark record-examples
	$(SPARK_BIN)/python tests/recorded/record.py
	rm -f tests/support/value_cases.json
	$(SPARK_BIN)/python tests/support/value_cases.py

# Not through spark-submit, which mixes a script's warnings into its output.
record-examples: export PYSPARK_PYTHON = $(CURDIR)/$(SPARK_BIN)/python
record-examples: export PYSPARK_SUBMIT_ARGS = --master local[2] --conf spark.ui.enabled=false \
	--conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 pyspark-shell
record-examples: $(SPARK_VENV)/.with-spark
	$(SPARK_BIN)/python examples/demo.py --unpack build/flights
	$(SPARK_BIN)/python examples/flights.py build/flights > build/flights.txt
	mv build/flights.txt tests/recorded/answers/flights.txt
	$(SPARK_BIN)/python examples/etl.py > build/etl.txt
	mv build/etl.txt tests/recorded/answers/etl.txt

record record-examples test-spark: export SPARK_LOCAL_IP = 127.0.0.1

# A stamp `.with-EXTRA` says that the environment holds that extra as pyproject.toml now has it.
$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

# Real PySpark stays out of the tests' environment.
$(SPARK_VENV)/.with-spark: pyproject.toml | $(SPARK_BIN)/pip
	$(SPARK_BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[spark,demo]' pytest
	@touch $@

build/tpc/.unpacked: tests/tpc/requirements.txt tests/tpc/unpack.py | $(TPC_BIN)/pip
	$(TPC_BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $<
	rm -rf $(@D)
	$(TPC_BIN)/python -m tests.tpc.unpack $(@D)
	@touch $@

.venv-peers/.installed: benchmarks/peers.txt | .venv-peers/bin/pip
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(BIN)/pip $(SPARK_BIN)/pip $(TPC_BIN)/pip .venv-peers/bin/pip:
	$(or $(PYTHON),$(error Found no Python 3.11 or later. Name one with PYTHON=/path/to/python)) -m venv $(@:/bin/pip=)
