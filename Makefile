DOTCHECK_HOME ?= $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/dotcheck
export PATH := $(DOTCHECK_HOME)/tools/bin:$(PATH)
VERILATOR ?= verilator

RTL := $(wildcard rtl/*_pkg.sv) $(filter-out %_pkg.sv,$(wildcard rtl/*.sv))
# The lint uses three parameter sets: the defaults, blocks of three with a narrow window, and an
# adder with a wide window.
LINT_SETS := "" "-GBlock=3 -GFracBits=9 -GOutFracBits=13" "-GBlock=1 -GFracBits=70 -GMultiply=1'b0"
CXX_WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror

# These flags go to the test binaries. An example is --include-ignored.
TEST_FLAGS ?=

# `make fuzz` runs each of these targets for FUZZ_SECONDS. src/fuzz/mod.rs lists all targets.
FUZZ_TARGETS ?= bench list vector matrix npy
FUZZ_SECONDS ?= 600
CARGO ?= cargo

.PHONY: run test bench fuzz tools verilator lint-rtl cmodel

run: verilator
	cargo run --release -- run

test: verilator
	cargo test --lib --test quick --test commands -- $(TEST_FLAGS)
	cargo test --doc
	cargo test --release --test slow -- $(TEST_FLAGS)

bench: verilator
	cargo bench

# The fuzzed parsers do not need the built-in RTL, so VERILATOR=false makes build.rs skip it.
fuzz:
	cp Cargo.lock fuzz/Cargo.lock
	RUSTC="$(CURDIR)/scripts/fuzz-rustc.sh" VERILATOR=false \
	  $(CARGO) build --examples --manifest-path fuzz/Cargo.toml --target-dir target/fuzz \
	  --target host-tuple
	@for target in $(FUZZ_TARGETS); do \
	  echo "fuzz $$target"; \
	  corpus=target/fuzz/corpus/$$target; \
	  mkdir -p $$corpus; \
	  TMPDIR=target/fuzz FUZZ_TARGET=$$target FUZZ_CORPUS=$$corpus \
	    target/fuzz/*/debug/examples/dotcheck-fuzz -timeout=10 \
	    -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=target/fuzz/$$target- $$corpus || exit 1; \
	done

tools: verilator
	scripts/install-tool.sh yosys

verilator:
	@scripts/install-tool.sh verilator

lint-rtl: verilator
	@for top in dot_unit dot_accumulator mma_tile; do for set in $(LINT_SETS); do \
	  echo "lint $$top $$set"; \
	  $(VERILATOR) --lint-only -Wall --top-module $$top $$set $(RTL) || exit 1; \
	done; done
	$(VERILATOR) --lint-only -Wall examples/own_design/my_dot.sv

# Builds and runs the C-model's example, which needs no Rust.
cmodel:
	mkdir -p target
	$(CXX) -std=c++17 -O2 $(CXX_WARNINGS) cmodel/*.cpp cmodel/example/main.cpp -o target/cmodel-example
	target/cmodel-example
