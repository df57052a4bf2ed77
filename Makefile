# Every target sets up what it needs, given Rust, a C compiler and Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
PEERS ?= .cache/peers
PREFIX ?= /usr/local
MACOS ?= 13 15 26
BIN := $(abspath $(VENV))/bin
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

ifeq ($(shell uname),Darwin)
C_LIBRARY := target/release/libanymetal_c.dylib
else
C_LIBRARY := target/release/libanymetal_c.so
TRIPLE := $(shell uname -m)-unknown-linux-gnu
PORTABLY := CARGO_BUILD_TARGET=$(TRIPLE) CARGO_ENCODED_RUSTFLAGS="-Clinker=$(CURDIR)/build-aux/link-portably"
WHEEL_OPTIONS := --strip --compatibility manylinux2014
endif

export MATURIN_NO_MISSING_BUILD_BACKEND_WARNING := 1

# The Rust tests use the compiler that came with the Python package. macOS has none.
FIND_ZIG := "$(BIN)/python" -c 'import ziglang; print(ziglang.__path__[0] + "/zig")' 2>/dev/null
WITH_COMPILER := if zig=$$($(FIND_ZIG)); then export ANYMETAL_CLANG="$${ANYMETAL_CLANG:-$$zig}"; fi;

.PHONY: demo build c install-c wheel dist test test-long rust-tests python-tests test-metal \
	test-install test-packages conformance conformance-sample bench lint

demo: build
	"$(BIN)/anymetal" demo

build: $(VENV)/ready
	"$(BIN)/python" build-aux/backend.py
	PIP_QUIET=1 VIRTUAL_ENV="$(abspath $(VENV))" "$(BIN)/maturin" develop --release

# The C library, which the Racket package uses too. It needs no Python.
c:
	cargo build --release --package anymetal-c

install-c: export DESTINATION = $(DESTDIR)$(PREFIX)
install-c: c
	install -d "$$DESTINATION/include" "$$DESTINATION/lib/pkgconfig"
	install -m 644 crates/c/include/anymetal.h "$$DESTINATION/include"
	install -m 755 "$(C_LIBRARY)" "$$DESTINATION/lib"
	sed 's/@VERSION@/$(VERSION)/' crates/c/anymetal.pc.in >"$$DESTINATION/lib/pkgconfig/anymetal.pc"
	chmod 644 "$$DESTINATION/lib/pkgconfig/anymetal.pc"

wheel: $(VENV)/ready
	rm -rf dist
	PATH="$(BIN):$$PATH" $(PORTABLY) python build-aux/backend.py -Cstrip=symbols
	PATH="$(BIN):$$PATH" $(PORTABLY) maturin build --release --out dist $(WHEEL_OPTIONS)

# The wheel and the sdist.
dist: wheel
	"$(BIN)/maturin" sdist --out dist

# ARGS go to pytest: make test ARGS="--devices cpu -k atomic"
test: rust-tests python-tests

# The Python tests that are marked `long`, which `test` leaves out.
test-long: python-tests

rust-tests: $(VENV)/ready
	$(WITH_COMPILER) cargo test --workspace

# `make test test-long` selects everything, so it builds, installs and starts pytest once.
ONLY_QUICK := $(if $(filter test-long,$(MAKECMDGOALS)),,-m "not long")
ONLY_LONG := $(if $(filter test,$(MAKECMDGOALS)),,-m long)

# The Python suite tests what users get: the wheel, in a new environment outside the checkout.
python-tests: wheel c
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; trap 'exit 130' INT TERM; \
	$(PYTHON) -m venv --without-pip "$$fresh"; \
	"$(BIN)/pip" --python "$$fresh" install --quiet --group test dist/*.whl; \
	"$$fresh/bin/pytest" --numprocesses auto --wheel="$$(echo dist/*.whl)" $(ONLY_LONG) $(ONLY_QUICK) $(ARGS)

# Debug assertions make objc2 compare each message with the method's type.
ON_FRAMEWORK := --release --features anymetal/metal-on-framework \
	--config profile.release.package.objc2.debug-assertions=true

# The suite on the `metal` back end, which is built for Linux and runs on libMetal.so.
test-metal: export MTL_DEBUG_LAYER := 1
test-metal: export MTL_DEBUG_LAYER_WARNING_MODE := assert
test-metal: build
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; trap 'exit 130' INT TERM; \
	"$(BIN)/anymetal" sdk cargo build --package anymetal-c $(ON_FRAMEWORK); \
	export ANYMETAL_C_LIBRARY="$$fresh/libanymetal_c.so"; mv $(C_LIBRARY) "$$ANYMETAL_C_LIBRARY"; \
	"$(BIN)/anymetal" sdk "$(BIN)/maturin" build --out "$$fresh" --auditwheel skip $(ON_FRAMEWORK); \
	$(PYTHON) -m venv --without-pip "$$fresh"; \
	"$(BIN)/pip" --python "$$fresh" install --quiet --group test "$$fresh"/*.whl; \
	export LD_LIBRARY_PATH="$$("$$fresh/bin/anymetal" sdk xcrun --show-sdk-path)/lib"; \
	for macos in $(MACOS); do \
		ANYMETAL_MACOS=$$macos "$$fresh/bin/pytest" --numprocesses auto --devices metal -k metal $(ARGS); \
	done

# Installs as others would: the last commit by its git URL, with pip and cargo, and the clone with pip.
test-install: $(VENV)/ready
	"$(BIN)/pytest" --noconftest tests/install/check_git_url.py

# Installs the wheel and the sdist, and builds each crate from its package.
test-packages: dist
	"$(BIN)/pytest" --noconftest tests/install/check_packages.py
	cargo package --workspace

# Other people's kernels and tests, which it downloads. All of them take some core-hours.
conformance: build
	"$(BIN)/python" -m conformance.coverage $(SAMPLE)
	"$(BIN)/pytest" --numprocesses auto conformance/kernels $(SAMPLE)
	"$(BIN)/pytest" --numprocesses auto conformance/originals
	"$(BIN)/pytest" --numprocesses auto --dist loadfile conformance/projects $(if $(SAMPLE),-m "not long")
	PATH="$(BIN):$$PATH" "$(BIN)/pytest" conformance/programs

conformance-sample:
	$(MAKE) conformance SAMPLE="--sample 40"

# ARGS go to the harness: make bench ARGS="--no-peers nbody softmax"
bench: build
	"$(BIN)/python" -m benchmarks --peers-folder "$(PEERS)" $(ARGS)

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	set -e; for example in examples/native/*/Cargo.toml; do \
		cargo fmt --manifest-path $$example --check; \
		"$(BIN)/anymetal" sdk cargo clippy --manifest-path $$example \
			--target-dir target/native-examples -- -D warnings; \
	done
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
