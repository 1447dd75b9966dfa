# make demo        generate a kernel, simulate it, and check it against the CPU
# make jvm         build target/jvm/fletchgen.jar and the C library
# make test        install the test dependencies, and run the tests
# make lint        install the linters, and run them
# make test-quick  run the tests that need no simulator
# make test-long   run `make test` at larger sizes, with the slow tests and the installation tests
# make fuzz        run each fuzz target for ten minutes
#
# FLETCHGEN_CASES names a directory of external test cases (see docs/verification.md), and
# FLETCHGEN_RELEASED a directory of archives from released versions (see CONTRIBUTING.md).

VENV := .venv/bin
# The tests share the dev build. `test-long` uses the release build for the Python and JVM tests.
PROFILE := release
BINARY_DIRECTORY = $(or $(CARGO_TARGET_DIR),target)/$(PROFILE:dev=debug)
QUICK_TESTS := cases cpu differential errors filter like limits loadable canonical_hash search
VHDL := $(wildcard templates/vhdl/*/*.vhd examples/kernels/*/*.vhd hw-sim/src/harness/*.vhd)
DATAFUSION := --locked --package fletchgen-datafusion --profile unoptimized
DEMO_TABLE := target/demo/thesis.parquet

# A Rust test is ignored if it is slow, or if it needs FLETCHGEN_CASES and has `external` in its name.
# The name of an external test that is also slow starts with `slow_`.
ifdef FLETCHGEN_LONG
IGNORED_TESTS := --ignored $(if $(FLETCHGEN_CASES),,--skip external)
else ifdef FLETCHGEN_CASES
IGNORED_TESTS := --ignored external --skip slow_
endif

.PHONY: fuzz test-released demo jvm bench-jvm test test-quick test-long lint test-rust test-hdl test-files test-python test-datafusion test-jvm jars test-installs examples python-package programs dev-programs tools test-tools

# Many test steps use only one core, so two run at a time.
ifeq ($(firstword $(MAKECMDGOALS)),test)
MAKEFLAGS += --jobs=2 --keep-going --output-sync=target
unexport MAKEFLAGS MFLAGS
$(info Each step prints its output when it ends.)
else
.NOTPARALLEL:
endif

demo: tools programs
	@examples/demo.sh $(BINARY_DIRECTORY)

jvm:
	@scripts/install-tools.sh --for-jvm
	$(MAKE) -C integrations/jvm jar

bench-jvm: jvm programs
	$(MAKE) -C integrations/jvm bench

test-python test-jvm examples: PROFILE := dev

# The slowest steps are listed first.
test: dev-programs test-rust test-hdl test-datafusion examples test-jvm test-python test-files test-released

fuzz: test-tools
	scripts/fuzz.sh
test-quick: test-tools
	cargo test --locked --no-fail-fast --lib $(addprefix --test ,$(QUICK_TESTS))

test-long:
	FLETCHGEN_LONG=1 $(MAKE) test PROFILE=release
	$(MAKE) test-installs

test-installs: jvm test-tools
	scripts/check-installs.sh

# Clippy links nothing, so CUSTOM_LIBFUZZER_PATH avoids the compilation of libFuzzer's C++ sources.
lint: test-tools
	cargo fmt --all --check
	CUSTOM_LIBFUZZER_PATH=/dev/null cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --package fletchgen-runtime --no-default-features -- -D warnings
	scripts/xrt-bindings.sh --check
	scripts/c-header.sh --check
	$(VENV)/vsg --configuration vsg.yaml --output_format syntastic --filename $(VHDL)
	$(VENV)/ruff check .
	$(VENV)/ruff format --check .
	$(VENV)/mypy
	shellcheck .ci/run scripts/*.sh examples/*.sh bench/*.sh

test-rust: test-tools
	cargo test --locked --no-fail-fast -- --show-output
	$(if $(IGNORED_TESTS),cargo test --locked --no-fail-fast --tests -- --show-output $(IGNORED_TESTS))

test-released: test-tools dev-programs
ifdef FLETCHGEN_RELEASED
	scripts/check-released.sh target/debug/fletchgen $(FLETCHGEN_RELEASED)/*.tar.gz
else
	@echo "test-released: ignored, because FLETCHGEN_RELEASED is not set"
endif

test-hdl: test-tools dev-programs
	$(VENV)/pytest hw-sim/tests

test-files: test-tools dev-programs jars
	$(VENV)/pytest scan/tests/interop

test-python: python-package dev-programs
	$(VENV)/pytest integrations/python

test-datafusion: test-tools
	cargo test $(DATAFUSION)

test-jvm: test-tools dev-programs jars
	$(MAKE) -C integrations/jvm test PROFILE=$(PROFILE)

examples: export PATH := $(CURDIR)/target/debug:$(CURDIR)/$(VENV):$(PATH)
examples: programs python-package
	examples/demo.sh $(BINARY_DIRECTORY)
	$(BINARY_DIRECTORY)/filter-batches
	cargo run --locked --package fletchgen-example-kernels --features fletchgen/default
	cargo run $(DATAFUSION) --example sql -- \
	  "EXPLAIN ANALYZE SELECT sum(value) FROM '$(DEMO_TABLE)' WHERE string ILIKE '%teratide%diving%'"
	$(VENV)/python examples/dask/filter_then_join.py
	$(VENV)/python examples/dask/adaptive.py $(DEMO_TABLE) --accelerated-price 1.65 --cpu-price 0.10 \
	  $(if $(FLETCHGEN_LONG),,--burst 40)

# One target for `test-files` and `test-jvm`, which may run in parallel.
jars: test-tools
	$(MAKE) -C integrations/jvm $(CURDIR)/target/jvm/jars/fetched

python-package: test-tools
	$(VENV)/pip install --quiet --force-reinstall --no-deps \
	  --config-settings=build-args=--profile=$(PROFILE) ./integrations/python

programs:
	cargo build --locked --profile $(PROFILE)

dev-programs:
	cargo build --locked

tools:
	@scripts/install-tools.sh

test-tools: .venv/installed
	@scripts/install-tools.sh --for-tests

.venv/installed: scripts/requirements.txt
	@scripts/install-tools.sh --for-tests
	python3 -m venv .venv
	$(VENV)/pip install --quiet --requirement $<
	touch $@
