# Every target sets up what it needs, given Rust, a C compiler and Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
PEERS ?= .cache/peers
BIN := $(abspath $(VENV))/bin

# The Rust tests use the compiler that came with the Python package. macOS has none.
FIND_ZIG := "$(BIN)/python" -c 'import ziglang; print(ziglang.__path__[0] + "/zig")' 2>/dev/null
WITH_COMPILER := if zig=$$($(FIND_ZIG)); then export ANYMETAL_CLANG="$${ANYMETAL_CLANG:-$$zig}"; fi;

.PHONY: demo build c test test-install conformance conformance-sample bench lint

demo: build
	"$(BIN)/anymetal" demo

build: $(VENV)/ready
	PIP_QUIET=1 VIRTUAL_ENV="$(abspath $(VENV))" "$(BIN)/maturin" develop --release

# The C library, which the Racket package uses too. It needs no Python.
c:
	cargo build --release --package anymetal-c

# ARGS go to pytest: make test ARGS="--devices cpu -k atomic"
test: build c
	$(WITH_COMPILER) cargo test --workspace
	"$(BIN)/pytest" --numprocesses auto $(ARGS)

# Uses the last commit as others would: as a wheel, and as a git dependency of a Rust crate.
test-install: $(VENV)/ready
	"$(BIN)/pytest" --noconftest tests/install/check_install.py

# Other people's kernels and tests, which it downloads. All of them take some core-hours.
conformance: build
	"$(BIN)/python" -m conformance.coverage $(SAMPLE)
	"$(BIN)/pytest" --numprocesses auto conformance/kernels $(SAMPLE)
	"$(BIN)/pytest" --numprocesses auto conformance/originals

conformance-sample:
	$(MAKE) conformance SAMPLE="--sample 40"

# ARGS go to the harness: make bench ARGS="--no-peers nbody softmax"
bench: build
	"$(BIN)/python" -m benchmarks --peers-folder "$(PEERS)" $(ARGS)

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/python" -m mypy.stubtest anymetal._native \
		--allowlist .ci/stub-allowlist --ignore-unused-allowlist

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet "pip>=25.1"
	"$(BIN)/python" -m pip install --quiet --group dev
	touch "$@"
